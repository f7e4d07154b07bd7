//! `B` without its entries, as it goes to the ranks of a cluster.

use std::borrow::Cow;
use std::ops::Range;

use super::Square;
use crate::matrix::Matrix;
use crate::matrix::share::unpack;

/// The relation in each column, the row of each ideal and the weight of each row.
pub struct Tables(Vec<u64>);

impl Square<'_> {
    /// Whether the entries are those of a mixed copy.
    pub fn is_mixed(&self) -> bool {
        matches!(self.matrix, Cow::Owned(_))
    }
}

impl Tables {
    /// From [`Square::tables`], packed.
    pub fn new(words: Vec<u64>) -> Self {
        Self(words)
    }

    /// `B` over a share of its matrix, which has the entries of the `held` columns.
    pub fn square<'a>(&'a self, share: &'a Matrix, held: Range<usize>) -> Square<'a> {
        let [relations, rows, weights] = unpack(&self.0).map(Cow::Borrowed);
        Square { matrix: Cow::Borrowed(share), relations, rows, weights, folded: false, held }
    }
}
