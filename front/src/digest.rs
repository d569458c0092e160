//! The hash of an input file, which a profile records to identify its program.

/// Hashes the parts. Stored profiles contain the result, so the function must never change. That is
/// why it is not a library's hash, which may change between versions.
pub(crate) fn digest(parts: &[&[u8]]) -> u64 {
    let words = parts.iter().flat_map(|part| {
        let (words, rest) = part.as_chunks();
        words
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .chain(rest.iter().map(|&byte| byte.into()))
    });
    words.fold(parts.iter().map(|part| part.len() as u64).sum(), |hash, word| {
        (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    })
}
