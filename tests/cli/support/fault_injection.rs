//! Makes each file operation of a command fail in turn. strace picks the operation by its call, path and count.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use super::{Call, HATPIN, Project, Run};

pub struct FaultInjector<'a> {
    pub project: &'a Project,
    pub line: &'a str,
    pub path: String,
}

impl FaultInjector<'_> {
    pub fn call(&self, program: &str) -> Call {
        self.project.call(program).env("PATH", &self.path).env("PIP_INDEX_URL", self.project.server.url("/simple"))
    }

    /// In a namespace of its own, hatpin has the same id each time, and so do the directories that it names by it.
    fn traced(&self, filter: Option<&str>, options: &[&str]) -> (Run, String) {
        let strace = ["--pid", "--fork", "--mount-proc", "/usr/bin/strace", "-fy", "-s0", "-o", "../trace"];
        let call = self.call("/usr/bin/unshare").args(strace).args(filter).args(options);
        let run = call.arg(HATPIN).args(self.line.split(' ')).run();
        (run, fs::read_to_string(self.project.path("trace")).unwrap())
    }

    /// Runs the line once for each of `calls` that it makes, with that one `tampered` with, from the same start.
    pub fn tamper(&self, calls: &str, tampered: impl FnMut() -> &'static str, check: impl Fn(&Run, &str)) -> usize {
        let mut tampered = std::iter::repeat_with(tampered).peekable();
        // It makes strace several times as fast, but injects no signal. It moves hatpin's id, so all runs have it or none.
        let filter = tampered.peek().unwrap().starts_with("error=").then_some("--seccomp-bpf");
        // A bare name would fork this process, which is slow once other tests have loaded real archives.
        let shell = |script| self.project.call("/bin/sh").args(["-ec", script]).ok();
        shell("cd ..; mkdir -p bin cache start; cp -a bin cache work start");
        let reset = || shell("cd ..; rm -rf bin cache; find work -mindepth 1 -delete; cp -a start/* .");

        let (clean, trace) = self.traced(filter, &["-e", &format!("trace={}", calls.replace(' ', ","))]);
        check(&clean.exits(0), "nothing");
        let root = self.project.path("").display().to_string();
        // strace counts in each thread and tampers in all, so one turn serves every thread's nth call.
        let (mut counts, mut turns) = (BTreeMap::new(), BTreeSet::new());
        for line in trace.lines() {
            let (thread, rest) = line.split_once(' ').unwrap();
            let arguments = rest.split(") = ").next().unwrap();
            let at = arguments.rfind(&root).filter(|at| !arguments[..*at].ends_with("AT_FDCWD<"));
            if let (Some((call, _)), Some(at)) = (rest.trim().split_once('('), at) {
                let path = arguments[at..].split(['"', '>']).next().unwrap();
                let nth = counts.entry((call, path, thread)).or_insert(0);
                *nth += 1;
                turns.insert((call, path, *nth));
            }
        }
        let mut hits = 0;
        for (call, path, nth) in turns.into_iter().filter(|(call, ..)| !call.contains(' ')) {
            reset();
            let inject = format!("inject={call}:{}:when={nth}", tampered.next().unwrap());
            let (run, trace) = self.traced(filter, &["-P", path, "-e", &format!("trace={call}"), "-e", &inject]);
            hits += usize::from(trace.contains("INJECTED") || trace.contains("SIGKILL"));
            check(&run, &format!("{inject} on {path}"));
        }
        shell("rm -rf ../start");
        hits
    }
}
