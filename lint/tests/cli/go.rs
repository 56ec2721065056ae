//! Findings in a CRD that is generated from Go.

use crate::project::Project;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          enabled: {type: boolean, default: true}
";
const GO: &str = "// +groupName=example.com
package v1

type Widget struct {
\tEnabled *bool `json:\"enabled,omitempty\"`
}
";

fn project() -> Project {
    let project = Project::new();
    project.git("init --initial-branch main");
    project.write("crd.yaml", CRD).write("api/v1/types.go", GO).commit();
    project
}

#[test]
fn annotations_land_on_the_go_line() {
    let project = project();
    project.write("api/v1/types.go", GO.replace("*bool", "bool"));
    let run = |format: &str| project.run(&format!("check --base main --format {format}"));
    run("github").assert_prints(1, "::warning file=api/v1/types.go,line=5,col=2,");
    let result = &run("sarif").json()["runs"][0]["results"][0];
    for (key, file, line) in
        [("locations", "api/v1/types.go", 5), ("relatedLocations", "crd.yaml", 16)]
    {
        let place = &result[key][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], file);
        assert_eq!(place["region"]["startLine"], line);
    }
    let finding = &run("json").json()["findings"][0];
    assert_eq!([&finding["file"], &finding["related"][0]["file"]], ["crd.yaml", "api/v1/types.go"]);
}
