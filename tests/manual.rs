//! Keeps the README and the manual true to the code.

use std::fs;

fn read(path: &str) -> String {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    text.replace("\r\n", "\n")
}

#[test]
fn every_page_is_compiled_and_listed() {
    let (library, readme) = (read("src/lib.rs"), read("README.md"));
    let pages: Vec<_> = fs::read_dir("docs")
        .unwrap()
        .map(|page| page.unwrap().file_name())
        .collect();
    assert!(!pages.is_empty());
    for page in pages {
        let path = format!("docs/{}", page.to_str().unwrap());
        assert!(library.contains(&path), "{path} is not a doctest");
        assert!(readme.contains(&path), "{path} is not in the README");
    }
}

#[test]
fn the_readmes_compiler_error_is_a_real_one() {
    assert!(
        read("README.md").contains(read("ui-tests/fail/execute_without_a_lease.stderr").trim())
    );
}

#[test]
fn every_guarantee_names_tests_that_exist() {
    let page = read("docs/guarantees.md");
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("|---"))
        .skip(1);
    let rows: Vec<_> = table.take_while(|line| line.starts_with('|')).collect();
    assert!(!rows.is_empty());
    for row in rows {
        for test in row.rsplit('|').nth(1).unwrap().split(',') {
            match test
                .trim()
                .trim_matches('`')
                .split("::")
                .collect::<Vec<_>>()[..]
            {
                ["ui", case] => {
                    assert!(read(&format!("ui-tests/fail/{case}.stderr")).contains("error"))
                }
                [suite, module, name] => {
                    let source = fs::read_to_string(format!("tests/{suite}/{module}/mod.rs"));
                    let source =
                        source.unwrap_or_else(|_| read(&format!("tests/{suite}/{module}.rs")));
                    assert!(source.contains(&format!("fn {name}(")), "no test {test}");
                }
                _ => panic!("not a test's name: {test}"),
            }
        }
    }
}
