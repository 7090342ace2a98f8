//! What a file's name says about the build in it. Whole words count, never parts of them.

use crate::model::{Arch, Libc, Os};

/// The endings that hatpin unpacks, the preferred first.
const ENDINGS: &str = ".tar.gz .tgz .tar.xz .txz .tar.zst .tar.bz2 .tbz2 .tbz .zip .tar .gz .xz .zst .bz2";

const OTHER_MACHINES: &str = "android ios freebsd netbsd openbsd dragonfly dragonflybsd solaris illumos aix plan9 \
    wasi wasm wasm32 386 i386 i486 i586 i686 x86 x32 ia32 32bit 32 arm arm32 armel armhf arm5 arm6 arm7";
const OTHER_CPU_FAMILIES: &str = "armv5 armv6 armv7 ppc powerpc s390 riscv mips loong sparc";
const NOT_PROGRAMS: &str = "setup installer install pkg dmg deb rpm msi appimage src source sources sbom sig \
    checksum checksums sha256 debug dbg dsym pdb symbols profile";
/// Words that tell neither the machine nor the product.
const FILLER: &str = "unknown pc msvc static portable bin binary release exe v";

#[derive(Default)]
pub struct Name {
    pub os: Option<Os>,
    pub arch: Option<Arch>,
    pub libc: Option<Libc>,
    pub baseline: bool,
    /// The remaining words, which tell one product of a release from another.
    pub product: Vec<String>,
    /// Such as the 22 and 04 of `ubuntu-22.04`.
    pub numbers: Vec<String>,
    /// A penalty for unusual words. Among builds for one machine, the name with the lowest wins.
    pub oddity: usize,
    /// The position of its ending in `ENDINGS`.
    pub packing: usize,
    is_for_another_machine: bool,
}

pub fn words(text: &str) -> Vec<String> {
    let spellings = [("x86_64", "x64"), ("x86-64", "x64"), ("aarch_64", "arm64"), ("-bit", "bit")];
    let text = spellings.iter().fold(text.to_lowercase(), |text, (from, to)| text.replace(from, to));
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

impl Name {
    /// Returns `None` if the file is not a build for one of hatpin's targets. `own` are the words of the tool's name.
    pub fn of_build(file: &str, own: &[String]) -> Option<Self> {
        let file = file.to_lowercase();
        let packed = ENDINGS.split(' ').enumerate().find_map(|(rank, ending)| Some((rank, file.strip_suffix(ending)?)));
        let (packing, stem) = packed.unwrap_or((usize::MAX, &file));
        let mut name = Self { packing, ..Self::of_text(stem, own) };
        let is_no_program = name.product.iter().any(|word| is_among(NOT_PROGRAMS, word) && !own.contains(word));
        // An unknown extension is a remaining word. The `.amd64` of `tool.linux.amd64` is not.
        let last_word = stem.rsplit_once('.').map(|(_, last)| last);
        let has_unknown_extension =
            packed.is_none() && last_word.is_some_and(|last| name.product.last().is_some_and(|word| word == last));
        let is_32_bit = name.arch.is_none() && stem.contains("win32");
        if is_no_program || has_unknown_extension || is_32_bit || name.is_for_another_machine {
            return None;
        }
        if stem.ends_with(".exe") {
            name.os = Some(Os::Windows);
        }
        Some(name)
    }

    pub fn of_text(text: &str, own: &[String]) -> Self {
        let mut name = Self::default();
        let mut unseen_own = own.to_vec();
        for word in words(text) {
            // In `mac-cleaner-linux`, the first word is the tool's and not the system's.
            if let Some(index) = unseen_own.iter().position(|own| *own == word) {
                name.product.push(unseen_own.remove(index));
            } else if !name.record(&word) {
                name.product.push(word);
            }
        }
        // On Windows, the MSVC build is preferred to the GNU one.
        if name.os == Some(Os::Windows) && name.libc.is_some() {
            name.libc = None;
            name.oddity += 2;
        }
        name
    }

    /// Records what `word` says about the machine. Returns false if it says nothing.
    fn record(&mut self, word: &str) -> bool {
        match word {
            "linux" | "ubuntu" | "debian" | "manylinux" => self.os = Some(Os::Linux),
            "alpine" | "linuxmusl" | "musllinux" => (self.os, self.libc) = (Some(Os::Linux), Some(Libc::Musl)),
            "darwin" | "macos" | "macosx" | "mac" | "osx" | "apple" => self.os = Some(Os::Macos),
            "windows" | "win" | "win32" => self.os = Some(Os::Windows),
            "x64" | "amd64" => self.arch = Some(Arch::X86_64),
            "arm64" | "aarch64" | "armv8" => self.arch = Some(Arch::Aarch64),
            "64" | "64bit" | "intel" => self.arch = self.arch.or(Some(Arch::X86_64)),
            "linux64" | "win64" | "windows64" | "mac64" | "macos64" | "osx64" => {
                self.oddity += 1;
                return self.record(word.trim_end_matches("64")) && self.record("64");
            }
            "gnu" | "glibc" | "mingw" => self.libc = Some(Libc::Gnu),
            "musl" => self.libc = Some(Libc::Musl),
            "baseline" => self.baseline = true,
            "universal" | "universal2" | "all" => {}
            _ if is_among(FILLER, word) => self.oddity += 1,
            _ if is_among(OTHER_MACHINES, word) || OTHER_CPU_FAMILIES.split(' ').any(|cpu| word.starts_with(cpu)) => {
                self.is_for_another_machine = true;
            }
            _ if word.trim_start_matches('v').parse::<u64>().is_ok() => self.numbers.push(word.to_owned()),
            _ => return false,
        }
        true
    }
}
