//! `cache dir`.

use crate::support::*;

#[test]
fn cache_dir_prints_where_fetch_puts_files() {
    let project = Project::with_demo();
    let script = r#"hatpin fetch --quiet; cd "$(hatpin cache dir)/sha256"; pwd; ls"#;
    for (variable, value) in [("HATPIN_CACHE_DIR", "with space"), ("HATPIN_CACHE_DIR", "")] {
        shell(&project, script).env(variable, value).ok().says(value).says(&sha256(release("demo", "1.0.0")));
    }
    project.hatpin("cache dir").without("HATPIN_CACHE_DIR").ok().says(project.path("home").to_str().unwrap());
}
