//! Small tools and archives, made on the spot.

use std::{
    io::Write,
    time::{Duration, SystemTime},
};

use proptest::{prelude::*, test_runner::RngSeed};
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

/// A command that prints its name and version, whatever it is asked.
pub fn script(name: &str, version: &str) -> Vec<u8> {
    format!("#!/bin/sh\necho {name} {version}\n").into_bytes()
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The header of a static Linux executable for `x86_64` or `aarch64`, and no code.
pub fn elf(arch: &str) -> Vec<u8> {
    let mut header = vec![0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    (header[16], header[18], header[20], header[52]) = (2, if arch == "x86_64" { 62 } else { 183 }, 1, 64);
    header
}

/// Files as path, mode and content.
pub fn tar(files: &[(&str, u32, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, mode, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(*mode);
        builder.append_data(&mut header, path, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn tar_gz(files: &[(&str, u32, &[u8])]) -> Vec<u8> {
    gzip(&tar(files))
}

pub fn zip(files: &[(&str, u32, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, mode, content) in files {
        writer.start_file(path, zip::write::SimpleFileOptions::default().unix_permissions(*mode)).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A release of a tool: its command and 64 KiB of data beside it.
pub fn release(name: &str, version: &str) -> Vec<u8> {
    let data = noise(version.bytes().map(u64::from).sum(), 64 << 10);
    tar_gz(&[(name, 0o755, &script(name, version)), ("share/data", 0o644, &data)])
}

/// A tar header with exactly these bytes for its names, which a builder would refuse or tidy.
pub fn raw_header(kind: tar::EntryType, name: &str, link: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header.as_bytes().to_vec()
}

/// A raw header with its content, padded.
pub fn raw_member(kind: tar::EntryType, name: &str, content: &[u8]) -> Vec<u8> {
    let mut member = [&raw_header(kind, name, "", content.len() as u64), content].concat();
    member.resize(member.len().next_multiple_of(512), 0);
    member
}

/// An archive of these raw members, followed by a working `demo`.
pub fn demo_after(members: &[Vec<u8>]) -> Vec<u8> {
    [members.concat(), tar(&[("demo", 0o755, &script("demo", "1.0.0"))])].concat()
}

/// A little earlier than that, so that the age is the same whole number of days however soon it is read.
pub fn days_ago(days: u64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::now() - Duration::from_secs(days * 86_400 + 2)).to_string()
}

pub fn seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    }
}
