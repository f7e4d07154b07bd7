//! Single-precision matrices and vectors. The `market` target covers their headers.
#![no_main]

use wiedemann::Error;
use wiedemann::spmv::{Csr, read_vector};

const HEADERS: [&str; 4] = [
    "%%MatrixMarket matrix coordinate real general\n5 4 3\n",
    "%%MatrixMarket matrix coordinate real skew-symmetric\n4 4 2\n",
    "%%MatrixMarket matrix array real general\n3 1\n",
    "",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let (choice, file) = (usize::from(choice) % 4, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, [HEADERS[choice].as_bytes(), bytes].concat()).unwrap();
    let read = match choice {
        0 | 1 => Csr::read(&file).map(|matrix| assert!(matrix.entries() <= 4)),
        _ => read_vector(&file, 3).map(|vector| assert_eq!(vector.len(), 3)),
    };
    if let Err(error) = read {
        assert!(matches!(error, Error::Input { .. }), "{error}");
    }
});
