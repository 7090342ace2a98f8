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

#[derive(Debug)]
pub enum Header {
    /// `archs` is empty for a CPU that hatpin has no name for, and has several for a universal binary.
    Native {
        os: Os,
        archs: Vec<Arch>,
        loader: Option<String>,
    },
    /// The interpreter and its arguments.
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
            // A carriage return stays in: the kernel takes it as part of the name too.
            let text = String::from_utf8_lossy(rest);
            let words = text.split('\n').next().unwrap_or_default().split([' ', '\t']);
            return Ok(Self::Script { words: words.filter(|word| !word.is_empty()).map(str::to_owned).collect() });
        }
        files::parse(path, |file| native(&ReadCache::new(file)).unwrap_or(Self::Other))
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
        let known = [("ld-musl", Libc::Musl), ("ld-linux", Libc::Gnu)];
        known.into_iter().find(|(name, _)| loader.contains(name)).map(|(_, libc)| libc)
    }

    /// False only for a native build that cannot be for `machine`.
    pub fn suits(&self, machine: Platform) -> bool {
        let Self::Native { os, archs, .. } = self else {
            return true;
        };
        let same_libc = self.libc().zip(machine.libc).is_none_or(|(needed, present)| needed == present);
        *os == machine.os && archs.contains(&machine.arch) && same_libc
    }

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

fn native<'d>(data: impl ReadRef<'d>) -> Option<Header> {
    let (os, archs, loader) = match FileKind::parse(data).ok()? {
        FileKind::Elf64 => {
            let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
            let endian = header.endian().ok()?;
            let segments = header.program_headers(endian, data).ok()?;
            let loader = segments.iter().find_map(|segment| segment.interpreter(endian, data).ok()?);
            let arch = arch(header.e_machine(endian), elf::EM_X86_64, elf::EM_AARCH64);
            (Os::Linux, Vec::from_iter(arch), loader.map(|path| String::from_utf8_lossy(path).into_owned()))
        }
        FileKind::MachO64 => {
            let header = macho::MachHeader64::<Endianness>::parse(data, 0).ok()?;
            let arch = arch(header.cputype(header.endian().ok()?), macho::CPU_TYPE_X86_64, macho::CPU_TYPE_ARM64);
            (Os::Macos, Vec::from_iter(arch), None)
        }
        FileKind::MachOFat32 => (Os::Macos, universal::<macho::FatArch32>(data)?, None),
        FileKind::MachOFat64 => (Os::Macos, universal::<macho::FatArch64>(data)?, None),
        FileKind::Pe64 => {
            let mut offset = pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
            let (headers, _) = pe::ImageNtHeaders64::parse(data, &mut offset).ok()?;
            let machine = headers.file_header().machine.get(object::LittleEndian);
            (
                Os::Windows,
                Vec::from_iter(arch(machine, pe::IMAGE_FILE_MACHINE_AMD64, pe::IMAGE_FILE_MACHINE_ARM64)),
                None,
            )
        }
        FileKind::Elf32 => (Os::Linux, Vec::new(), None),
        FileKind::MachO32 => (Os::Macos, Vec::new(), None),
        FileKind::Pe32 => (Os::Windows, Vec::new(), None),
        _ => return None,
    };
    Some(Header::Native { os, archs, loader })
}

fn universal<'d, Slice: FatArch>(data: impl ReadRef<'d>) -> Option<Vec<Arch>> {
    let slices = MachOFatFile::<Slice>::parse(data).ok()?.arches();
    Some(
        slices
            .iter()
            .filter_map(|slice| arch(slice.cputype(), macho::CPU_TYPE_X86_64, macho::CPU_TYPE_ARM64))
            .collect(),
    )
}

fn arch<T: PartialEq>(code: T, x86_64: T, aarch64: T) -> Option<Arch> {
    [(x86_64, Arch::X86_64), (aarch64, Arch::Aarch64)]
        .into_iter()
        .find(|(known, _)| *known == code)
        .map(|(_, arch)| arch)
}
