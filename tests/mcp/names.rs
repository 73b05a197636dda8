//! What is made of the names of an unknown server's arguments.

use deskgate::contracts::ActionClass::{Destructive, Observe};
use deskgate::local::PolicyFile;
use deskgate::mcp::McpActuator;
use serde_json::json;

use crate::desk::Desk;
use crate::support::Scene;

#[tokio::test]
async fn secrets_are_found_by_name_whatever_their_type_or_depth() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let is_secret = async |arguments| {
        let call = desk.classify("echo", arguments).await;
        !call.secret_arguments.is_empty()
    };
    let secret = "token github_token botToken SESSION_TOKEN csrftoken facebook_page_token \
        aws_secret_access_key X-API-Key password2 password_confirmation api_keys db_pass";
    for name in secret.split(' ') {
        assert!(is_secret(json!({name: "a"})).await, "{name}");
    }
    let harmless = "element_token nextPageToken pagetoken continuation_token progressToken \
        sync_token max_tokens token_type key value bypass skipToken startingToken after_token \
        nextLinkToken max_output_token max_secrets";
    for name in harmless.split(' ') {
        assert!(!is_secret(json!({name: "a"})).await, "{name}");
    }
    let cases = [
        (json!({"password": 123456}), true),
        (json!({"credentials": {"user": "a", "word": "b"}}), true),
        (json!({"login": [{"secret": {"parts": [7]}}]}), true),
        (
            json!({"password": "", "secret": true, "credentials": {}}),
            false,
        ),
    ];
    for (arguments, expected) in cases {
        assert_eq!(is_secret(arguments.clone()).await, expected, "{arguments}");
    }
}

#[tokio::test]
async fn a_file_that_is_described_by_an_object_is_a_path_and_its_content_is_not() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let key = scene.path("id");
    let cases = [
        json!({"files": [{"name": key, "content": "a", "owner": {"name": "b"}}]}),
        json!({"destination": {"name": key}, "name": "a"}),
        json!({"files": {key.to_str().unwrap(): "a"}}),
    ];
    for arguments in cases {
        let paths = desk.classify("echo", arguments.clone()).await.paths;
        let paths = Vec::from_iter(paths.iter().map(|path| path.as_path()));
        assert_eq!(paths, [&key], "{arguments}");
    }
}

#[tokio::test]
async fn paths_and_outputs_are_told_by_whole_words() {
    let scene = Scene::new();
    let policy: PolicyFile = "[[tool]]\nname = 'echo'\nclass = 'observe'"
        .parse()
        .unwrap();
    let server = McpActuator::builder(scene.connect(&[]).await).tool_classes(&policy);
    let desk = Desk::new(server.build()).await;
    let cases = [
        (
            "aws_profile userProfile element_xpath elementXPath json_path",
            0,
            Observe,
        ),
        (
            "checkout_dir layoutFile routes_file workdir profile_path sandbox_path",
            1,
            Observe,
        ),
        (
            "outfile outputpath OUT_DIR saveToFile PDFOutputPath stdout_file dst outfile_path \
             outputfileName savefile_path autosave_path destdir_path",
            1,
            Destructive,
        ),
    ];
    for (names, count, class) in cases {
        for name in names.split(' ') {
            let call = desk.classify("echo", json!({name: scene.path("a")})).await;
            assert_eq!((call.paths.len(), call.class), (count, class), "{name}");
        }
    }
}
