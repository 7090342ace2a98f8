//! Bounds on input, each far above any real tool. `docs/background/safety.md` states them.

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

pub const MANIFEST_BYTES: u64 = 4 * MIB;
pub const DOWNLOAD_BYTES: u64 = 4 * GIB;
pub const UNPACKED_BYTES: u64 = 8 * GIB;
pub const ENTRIES: usize = 250_000;
pub const PATH_BYTES: usize = 2048;
/// All paths and link targets of one archive together, since they are held in memory.
pub const ALL_PATH_BYTES: u64 = 32 * MIB;
/// One long name, pax header or sparse map.
pub const TAR_METADATA_BYTES: u64 = 4 * MIB;
pub const DECODER_MEMORY: u64 = 128 * MIB;
/// One response from a registry or a release API.
pub const DOCUMENT_BYTES: u64 = 256 * MIB;
/// One attestation, once it is decompressed.
pub const BUNDLE_BYTES: u64 = 16 * MIB;
pub const PROBE_OUTPUT_BYTES: u64 = 4 * MIB;
