//! A form on a loopback port, and a record of what is posted to it.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const FORM: &str = r#"<!doctype html><meta charset="utf-8"><title>Form</title>
<form method="post" action="/saved">
  <label>Name <input id="name" name="name"></label>
  <label>Key <input id="key" name="key" type="password"></label>
  <label>Code <input id="code" maxlength="3"></label>
  <label>Notes <textarea id="notes"></textarea></label>
  <label><input id="agree" type="checkbox"> Agree</label>
  <label>Plan <select id="plan"><option value="f">Free<option value="p">Pro</select></label>
  <div id="rich" role="textbox" contenteditable></div>
  <button id="save"><b id="word">Save</b></button>
</form>"#;

pub(crate) struct Page {
    pub(crate) url: String,
    posts: Arc<Mutex<Vec<String>>>,
}

impl Page {
    pub(crate) async fn serve() -> Self {
        Self::with(FORM).await
    }

    /// Serves `html` at every path but `/form`, which has the usual form.
    pub(crate) async fn with(html: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let posts = Arc::default();
        let record = Arc::clone(&posts);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, html, Arc::clone(&record)));
            }
        });
        Self { url, posts }
    }

    pub(crate) fn posts(&self) -> Vec<String> {
        self.posts.lock().unwrap().clone()
    }
}

async fn answer(
    stream: TcpStream,
    html: &str,
    posts: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    if head.starts_with("POST") {
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        stream.read_exact(&mut body).await?;
        posts.lock().unwrap().push(String::from_utf8(body).unwrap());
    }
    let html = if head.starts_with("GET /form ") {
        FORM
    } else {
        html
    };
    let response = format!("HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{html}");
    stream.write_all(response.as_bytes()).await
}
