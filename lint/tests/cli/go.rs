//! Findings in a CRD that is generated from Go.

use crate::project::{Project, widgets};

const GO: &str = "// +groupName=example.com
package v1

type Widget struct { Spec Spec `json:\"spec\"` }
type Spec struct {
\tEnabled *bool `json:\"enabled,omitempty\"`
}
";

#[test]
fn annotations_land_on_the_go_line() {
    let (project, crd) = (Project::in_git(), widgets("enabled: {type: boolean, default: true}"));
    project.write("crd.yaml", crd).write("api/v1/types.go", GO).commit();
    project.write("api/v1/types.go", GO.replace("*bool", "bool"));
    let run = |format: &str| project.run(&format!("check --base main --format {format}"));
    run("github").assert_prints(1, "::warning file=api/v1/types.go,line=6,col=2,");
    let result = &run("sarif").json()["runs"][0]["results"][0];
    for (key, file, line) in
        [("locations", "api/v1/types.go", 6), ("relatedLocations", "crd.yaml", 16)]
    {
        let place = &result[key][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], file);
        assert_eq!(place["region"]["startLine"], line);
    }
    let finding = &run("json").json()["findings"][0];
    assert_eq!([&finding["file"], &finding["related"][0]["file"]], ["crd.yaml", "api/v1/types.go"]);
}
