//! `schema` describes the manifest for editors.

use serde_json::json;

use crate::support::*;

#[test]
fn the_schema_knows_exactly_the_keys_that_the_parser_does() {
    let project = Project::new();
    let schema = project.hatpin("schema").ok().json();
    let artifact = &schema["definitions"]["Artifact"];
    assert_eq!(artifact["required"], json!(["target", "sha256"]));
    let tables = [("", &schema), ("[tools.t]", &schema["definitions"]["Tool"]), ("[[tools.t.artifacts]]", artifact)];
    for (header, table) in tables {
        project.write_manifest(format!("{header}\nqqq = 1\n"));
        let error = project.hatpin("check").fails(2, "unknown key").stderr;
        let mut known: Vec<_> = error.split_once("the keys here are ").unwrap().1.trim().split(", ").collect();
        let mut described: Vec<_> = table["properties"].as_object().unwrap().keys().collect();
        known.sort();
        described.sort();
        assert_eq!((json!(described), &table["additionalProperties"]), (json!(known), &json!(false)));
    }
}
