//! What git leaves running on purpose goes on, as it does after git in a terminal.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
};

use serde_json::json;

use super::{git, hook, repository};
use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_hooks_background_job_finishes,
    the_credential_cache_spares_a_second_sign_in,
}

async fn a_hooks_background_job_finishes(location: Location) {
    let (rig, work) = repository(location, "").await;
    // The job holds git's output open, and prints to it after git has exited. It gives up if the test's folder goes.
    let wait = "while [ -e file ] && [ ! -e ../go ]; do sleep 0.1; done";
    hook(&rig, "post-commit", &format!("({wait}; seq 100000 && touch ../indexed) &"));
    rig.write("work/file", "second\n");
    work.call("git.stage", json!({"paths": ["file"]})).await;
    assert_says(&string(&work.call("git.commit", json!({"message": "Second"})).await["output"]), &["Second"]);
    work.call("git.status", json!({})).await;
    rig.write("go", "");
    eventually("the job has finished", || rig.path("indexed").exists()).await;
}

/// Serves a folder over HTTP on loopback, to requests that have any credentials. Returns the port.
fn serve(folder: PathBuf) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split([' ', '?']).nth(1).unwrap().trim_start_matches('/');
            let (status, body) = match std::fs::read(folder.join(path)) {
                _ if !head.iter().any(|line| line.starts_with("Authorization:")) => {
                    ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"", Vec::new())
                }
                Ok(body) => ("200 OK", body),
                Err(_) => ("404 Not Found", Vec::new()),
            };
            write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            )
            .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    port
}

async fn the_credential_cache_spares_a_second_sign_in(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, ".", "clone --bare work remote");
    git(&rig, "remote", "update-server-info");
    let port = serve(rig.path("remote"));
    let sign_in = "[ $1 != get ] || { echo once >> ../sign-ins; echo username=test; echo password=test; }";
    let config = format!(
        "[remote \"origin\"]\nurl = http://127.0.0.1:{port}/\nfetch = +refs/heads/*:refs/remotes/origin/*\n\
         [branch \"main\"]\nremote = origin\nmerge = refs/heads/main\n\
         [credential]\nhelper = cache --timeout=300\nhelper = \"!f() {{ {sign_in}; }}; f\"\n"
    );
    rig.write("work/.git/config", &(rig.read("work/.git/config") + config.as_str()));
    for _ in 0..3 {
        work.call("git.pull", json!({})).await;
    }
    git(&rig, "work", "credential-cache exit");
    assert_eq!(rig.read("sign-ins"), "once\n");

    // Without the cache, a pull signs in once, although it fetches and merges in separate steps.
    git(&rig, "work", "config --unset credential.helper ^cache");
    work.call("git.pull", json!({})).await;
    assert_eq!(rig.read("sign-ins"), "once\nonce\n");
}
