use super::*;

fn project(files: &[(&str, &str)]) -> (tempfile::TempDir, Arc<Project>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let project = Project::new(folder.path());
    (folder, project)
}

#[test]
fn a_source_is_found_by_the_end_of_its_name_and_by_its_text() {
    let (folder, project) = project(&[
        ("apps/shop/src/main.ts", "shop();\n"),
        ("apps/desk/src/main.ts", "\u{feff}desk();\r\n"),
        ("desk/static/my desk.js", "open();\nclose();\n"),
        ("node_modules/a/src/lib.ts", "lib();"),
        (".env", "KEY=1"),
    ]);
    let find = |name: &str, text| project.find(name, text).unwrap_or_default();
    assert_eq!(find("src/main.ts", Some("desk();")), "apps/desk/src/main.ts");
    assert_eq!(find("src/main.ts", None), "");
    assert_eq!(find("src/main.ts", Some("another();")), "");
    assert_eq!(find("[project]/apps/shop/src/main.ts", None), "apps/shop/src/main.ts");
    assert_eq!(find("assets/my%20desk.js?v=1", Some("open();\nshut();")), "desk/static/my desk.js");
    assert_eq!(
        find(&format!("file://{}/apps/shop/src/main.ts", folder.path().display()), None),
        "apps/shop/src/main.ts"
    );
    for other in ["src/lib.ts", "node_modules/a/src/lib.ts", ".env", "/etc/a.js"] {
        assert_eq!(find(other, None), "", "{other}");
    }
}

#[test]
fn a_file_remembers_the_texts_that_it_has_held() {
    let (folder, project) = project(&[("a.js", "one();"), ("b.css", "b {}"), ("logo.png", "")]);
    let first = project.read("a.js").unwrap();
    while changed_at(&folder.path().join("a.js")) == Some(first.changed_at) {
        std::fs::write(folder.path().join("a.js"), "two();").unwrap();
    }
    let edited = |since| project.edited_since(since).into_iter().map(|edit| edit.file).collect::<Vec<_>>();
    assert_eq!(edited(0), ["a.js", "b.css"]);
    assert_eq!(edited(Millis::MAX), [""; 0]);
    assert_eq!(&*project.last_read("a.js").unwrap().text, "two();");
    assert!(project.has_altered(&project.edited_since(0)[0]) && project.has_held("a.js", first.digest));
}

#[test]
fn a_line_is_found_again_only_where_that_is_certain() {
    let bundled =
        "/* header */\nfunction a() {\n  (0,_b_js__WEBPACK_IMPORTED_MODULE_0__.load)(1);\n  stop();\n  stop();";
    let file = "export function a() {\n  load(1);\n  stop();";
    assert_eq!([1, 2, 3, 4, 9].map(|line| line_like(bundled, line, file)), [None, Some(1), Some(2), None, None]);
}
