//! What an executable's header says about the machine that it is for.

use std::{
    io::{self, Read},
    path::Path,
};

use fs_err as fs;
use object::{
    Endianness, FileKind, ReadCache, ReadRef, elf, macho, pe,
    read::{
        elf::{FileHeader, ProgramHeader},
        macho::{FatArch, MachHeader, MachOFatFile},
        pe::ImageNtHeaders,
    },
};

use super::files;
use crate::model::{Arch, Code, CommandName, Libc, Os, Platform, Result, comma_list};

/// The kind of executable that a file is.
#[derive(Debug)]
pub enum Header {
    /// `archs` is empty for a CPU that hatpin has no name for, and has several for a universal binary.
    Native {
        os: Os,
        archs: Vec<Arch>,
        loader: Option<String>,
    },
    /// A script. `words` are the interpreter and the arguments on its `#!` line.
    Script {
        words: Vec<String>,
    },
    Other,
}

impl Header {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut start = Vec::new();
        fs::File::open(path)?.take(256).read_to_end(&mut start)?;
        if let Some(rest) = start.strip_prefix(b"#!") {
            // A carriage return is kept, because the kernel takes it as part of the name too.
            let text = String::from_utf8_lossy(rest);
            let line = text.split('\n').next().unwrap_or_default();
            let words = line.split([' ', '\t']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
            return Ok(Self::Script { words });
        }
        files::parse(path, |file| parse_native(&ReadCache::new(file)).unwrap_or(Self::Other))
    }

    /// The program that the kernel starts in its place.
    pub fn interpreter(&self) -> Option<&str> {
        match self {
            Self::Native { loader, .. } => loader.as_deref(),
            Self::Script { words } => words.first().map(String::as_str),
            Self::Other => None,
        }
    }

    /// The libc that it loads. A static build has none.
    pub fn libc(&self) -> Option<Libc> {
        let Self::Native { loader: Some(loader), .. } = self else {
            return None;
        };
        if loader.contains("ld-musl") {
            Some(Libc::Musl)
        } else if loader.contains("ld-linux") {
            Some(Libc::Gnu)
        } else {
            None
        }
    }

    /// Whether the file may run on `machine`. Only a native build for another machine is ruled out.
    pub fn suits(&self, machine: Platform) -> bool {
        let Self::Native { os, archs, .. } = self else {
            return true;
        };
        let same_libc = match (self.libc(), machine.libc) {
            (Some(needed), Some(present)) => needed == present,
            _ => true,
        };
        *os == machine.os && archs.contains(&machine.arch) && same_libc
    }

    /// Like `suits`, with an error that says what `command` was built for.
    pub fn require(&self, command: &CommandName, machine: Platform) -> Result<()> {
        let Self::Native { os, archs, loader } = self else {
            return Ok(());
        };
        if self.suits(machine) {
            return Ok(());
        }
        let cpus = if archs.is_empty() { "another CPU".to_owned() } else { comma_list(archs) };
        let loader = loader.as_ref().map(|loader| format!(" with the loader {loader}")).unwrap_or_default();
        Err(Code::WrongMachine
            .because(format!("`{command}` is built for {os} on {cpus}{loader}, not for {machine}"))
            .hint("pin the right file for this target"))
    }
}

fn parse_native<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    match FileKind::parse(data).ok()? {
        FileKind::Elf64 => parse_elf(data),
        FileKind::MachO64 => parse_mach_o(data),
        FileKind::MachOFat32 => parse_universal::<macho::FatArch32>(data),
        FileKind::MachOFat64 => parse_universal::<macho::FatArch64>(data),
        FileKind::Pe64 => parse_pe(data),
        FileKind::Elf32 => Some(without_loader(Os::Linux, Vec::new())),
        FileKind::MachO32 => Some(without_loader(Os::Macos, Vec::new())),
        FileKind::Pe32 => parse_pe_32(data),
        _ => None,
    }
}

fn without_loader(os: Os, archs: Vec<Arch>) -> Header {
    Header::Native { os, archs, loader: None }
}

fn parse_elf<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let archs = match header.e_machine(endian) {
        elf::EM_X86_64 => vec![Arch::X86_64],
        elf::EM_AARCH64 => vec![Arch::Aarch64],
        _ => Vec::new(),
    };

    let segments = header.program_headers(endian, data).ok()?;
    let loader = segments.iter().find_map(|segment| segment.interpreter(endian, data).ok()?);
    let loader = loader.map(|path| String::from_utf8_lossy(path).into_owned());
    Some(Header::Native { os: Os::Linux, archs, loader })
}

fn parse_mach_o<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    let header = macho::MachHeader64::<Endianness>::parse(data, 0).ok()?;
    let archs = match header.cputype(header.endian().ok()?) {
        macho::CPU_TYPE_X86_64 => vec![Arch::X86_64],
        macho::CPU_TYPE_ARM64 => vec![Arch::Aarch64],
        _ => Vec::new(),
    };
    Some(without_loader(Os::Macos, archs))
}

/// Parses a universal binary of macOS, which holds one build for each CPU.
fn parse_universal<'d, Slice: FatArch>(data: impl ReadRef<'d>) -> Option<Header> {
    let mut archs = Vec::new();
    for slice in MachOFatFile::<Slice>::parse(data).ok()?.arches() {
        match slice.cputype() {
            macho::CPU_TYPE_X86_64 => archs.push(Arch::X86_64),
            macho::CPU_TYPE_ARM64 => archs.push(Arch::Aarch64),
            _ => {}
        }
    }
    Some(without_loader(Os::Macos, archs))
}

fn parse_pe<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    let mut offset = pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
    let (headers, _) = pe::ImageNtHeaders64::parse(data, &mut offset).ok()?;
    let archs = match headers.file_header().machine.get(object::LittleEndian) {
        pe::IMAGE_FILE_MACHINE_AMD64 => vec![Arch::X86_64],
        pe::IMAGE_FILE_MACHINE_ARM64 => vec![Arch::Aarch64],
        _ => Vec::new(),
    };
    Some(without_loader(Os::Windows, archs))
}

/// Windows runs 32-bit x86 programs on both of its 64-bit CPUs.
fn parse_pe_32<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    let mut offset = pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
    let (headers, _) = pe::ImageNtHeaders32::parse(data, &mut offset).ok()?;
    let archs = match headers.file_header().machine.get(object::LittleEndian) {
        pe::IMAGE_FILE_MACHINE_I386 => vec![Arch::X86_64, Arch::Aarch64],
        _ => Vec::new(),
    };
    Some(without_loader(Os::Windows, archs))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The headers of a 32-bit Windows program for this CPU.
    fn pe_32(machine: u16) -> Vec<u8> {
        let mut bytes = vec![0; 64 + 24 + 96];
        bytes[..2].copy_from_slice(b"MZ");
        bytes[60] = 64;
        bytes[64..68].copy_from_slice(b"PE\0\0");
        bytes[68..70].copy_from_slice(&machine.to_le_bytes());
        bytes[84] = 96;
        bytes[88..90].copy_from_slice(&0x10b_u16.to_le_bytes());
        bytes
    }

    #[test]
    fn only_windows_runs_a_32_bit_x86_program_of_windows() {
        const X86: u16 = 0x14c;
        const ARM: u16 = 0x1c4;
        for (cpu, machine, suits) in [
            (X86, "windows-x86_64", true),
            (X86, "windows-aarch64", true),
            (X86, "linux-x86_64", false),
            (ARM, "windows-x86_64", false),
        ] {
            let header = parse_native(&pe_32(cpu)[..]).unwrap();
            assert_eq!(header.suits(machine.parse().unwrap()), suits, "{cpu:x} on {machine}");
        }
    }
}
