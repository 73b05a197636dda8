use std::path::Path;
use std::process::Command;

use deskgate::mcp::profile::Files;
use serde_json::json;

use crate::Sides;
use crate::support::{compare, print_ratio};

pub(crate) async fn measure(
    name: &str,
    start: impl Fn(&Path) -> Command,
    files: Files,
    batch: u32,
) {
    let folder = tempfile::tempdir().unwrap();
    let sides = Sides::of(start(folder.path()), files).await;
    let path = folder.path().join("notes.txt");
    for (size, lines, batch) in [("1 KB", 150, batch), ("1 MB", 150_000, 3)] {
        let content = "a line\n".repeat(lines);
        let write = json!({"path": path, "content": content});
        let read = json!({"path": path});
        let read_directly = async || {
            assert_eq!(sides.direct("read_text_file", &read).await.text(), content);
        };

        let writes = compare(
            batch,
            async || {
                sides.direct("write_file", &write).await;
                read_directly().await;
            },
            async || assert!(sides.governed("write_file", &write).await.is_verified()),
        );
        print_ratio(&format!("{name}: verified write of {size}"), writes.await);
        let reads = compare(batch, &read_directly, async || {
            let report = sides.governed("read_text_file", &read).await;
            assert_eq!(report.output().unwrap()["content"][0]["text"], *content);
        });
        print_ratio(&format!("{name}: read of {size}"), reads.await);
    }
    sides.connection.shutdown().await;
}
