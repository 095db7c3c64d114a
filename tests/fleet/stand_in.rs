//! A server on loopback that answers as a test tells it to, for what real Consul will not do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub struct StandIn {
    pub address: String,
    /// The first line, the headers and the body of each request.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    /// `answer` is given a request's first line, headers and body, and returns the whole reply.
    pub fn start(answer: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let lines = reader.by_ref().lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
                drop(reader.read_exact(&mut body));
                let request = format!("{}\n{}", head.join("\n"), String::from_utf8_lossy(&body));
                seen.lock().unwrap().push(request.clone());
                drop((&stream).write_all(answer(&request).as_bytes()));
            }
        });
        Self { address, requests }
    }

    /// Lists `keys`, which are rows of a key under `onceload`, its value, and its index or else 42.
    pub fn with_keys(keys: &'static str) -> Self {
        Self::start(move |request| {
            let path = request.split([' ', '?']).nth(1).unwrap_or_default();
            let Some(folder) = path.strip_prefix("/v1/kv/onceload/") else {
                return reply("500 No", "", "");
            };
            let rows = keys.lines().filter(|row| row.starts_with(folder));
            let entries = rows.filter_map(|row| row.split_once('\t')).map(|(key, rest)| {
                let (value, index) = rest.split_once('\t').unwrap_or((rest, "42"));
                let index: u64 = index.parse().unwrap();
                let (key, value) = (format!("onceload/{key}"), BASE64_STANDARD.encode(value));
                json!({ "Key": key, "Value": value, "ModifyIndex": index, "Session": "1" })
            });
            reply("200 OK", "X-Consul-Index: 42\r\n", &Value::from_iter(entries).to_string())
        })
    }
}

pub fn reply(status: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status}\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}
