//! The parity at the end of a pack, from which damaged pages are reconstructed.
//!
//! A pack of `n` data pages is followed by `k` parity pages, one for every 16, and by a CRC-32 of each data
//! page. Parity page `j` is the XOR of the data pages `j`, `j + k`, `j + 2k` and so on. One bad page in each
//! of those stripes can be reconstructed, and therefore any `k` pages in a row.

use super::disk::PAGE;

const PAGES_A_STRIPE: usize = 16;
const CHECKSUM: usize = 4;

/// Pads `data` to whole pages, and appends its parity and checksums.
pub fn protect(data: &mut Vec<u8>) {
    data.resize(data.len().next_multiple_of(PAGE), 0);
    let trailer = trailer(data);
    data.extend(trailer);
}

pub fn is_intact(file: &[u8]) -> bool {
    data_pages(file.len()).is_some_and(|pages| {
        let (data, stored) = file.split_at(pages * PAGE);
        trailer(data) == stored
    })
}

/// Reconstructs in place each data page that fails its checksum, where its stripe allows that.
pub fn repair(file: &mut [u8]) {
    let Some(pages) = data_pages(file.len()) else { return };
    let stripes = stripes(pages);
    let (data, trailer) = file.split_at_mut(pages * PAGE);
    let (parity, checksums) = trailer.split_at(stripes * PAGE);
    for (page, expected) in checksums.chunks(CHECKSUM).enumerate() {
        if checksum(&data[page * PAGE..][..PAGE]) == expected {
            continue;
        }
        let stripe = page % stripes;
        let mut restored = parity[stripe * PAGE..][..PAGE].to_vec();
        for other in (stripe..pages).step_by(stripes).filter(|&other| other != page) {
            xor(&mut restored, &data[other * PAGE..][..PAGE]);
        }
        if checksum(&restored) == expected {
            data[page * PAGE..][..PAGE].copy_from_slice(&restored);
        }
    }
}

fn trailer(data: &[u8]) -> Vec<u8> {
    let stripes = stripes(data.len() / PAGE);
    let mut trailer = vec![0; stripes * PAGE];
    for (index, page) in data.chunks(PAGE).enumerate() {
        xor(&mut trailer[index % stripes * PAGE..][..PAGE], page);
        trailer.extend(checksum(page));
    }
    trailer
}

/// How many data pages a file of this length has. `None` if no pack has that length, as after a truncation.
fn data_pages(length: usize) -> Option<usize> {
    (1..=length / PAGE).find(|&pages| pages * (PAGE + CHECKSUM) + stripes(pages) * PAGE == length)
}

fn stripes(pages: usize) -> usize {
    pages.div_ceil(PAGES_A_STRIPE)
}

fn checksum(page: &[u8]) -> [u8; CHECKSUM] {
    crc32fast::hash(page).to_be_bytes()
}

fn xor(target: &mut [u8], other: &[u8]) {
    for (target, other) in target.as_chunks_mut().0.iter_mut().zip(other.as_chunks().0) {
        *target = (u128::from_ne_bytes(*target) ^ u128::from_ne_bytes(*other)).to_ne_bytes();
    }
}
