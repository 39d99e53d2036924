//! Serves the web client's files. `build.rs` embeds each in the binary, along with a gzipped copy.

use std::borrow::Cow;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, header},
};
use base64::prelude::*;
use include_dir::{Dir, include_dir};

use crate::events::Digest;

static ASSETS: Dir = include_dir!("$OUT_DIR/assets");

pub const PAGE: &str = "index.html";

pub fn serve(path: &str, request: &HttpRequest) -> HttpResponse {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return HttpResponse::MethodNotAllowed().finish();
    }
    let path = if path.is_empty() { PAGE } else { path };
    let mut response = HttpResponse::Ok();
    let accepted = super::header(request, header::ACCEPT_ENCODING).unwrap_or_default();
    let accepts_gzip = accepted.split(',').any(|encoding| encoding.trim() == "gzip");
    let gzipped = if accepts_gzip { read(&format!("{path}.gz")) } else { None };
    if gzipped.is_some() {
        response.insert_header((header::CONTENT_ENCODING, "gzip"));
    }
    let Some(file) = gzipped.or_else(|| read(path)) else {
        return HttpResponse::NotFound().finish();
    };
    // Names under assets/ hold a hash of their content.
    let caching = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    response
        .content_type(mime_guess::from_path(path).first_or_octet_stream())
        .insert_header((header::CACHE_CONTROL, caching))
        .insert_header((header::VARY, "accept-encoding"))
        .body(file)
}

/// The source expression that allows the page's one inline script, which loads the other files.
pub fn boot_script_source() -> Option<String> {
    let page = read(PAGE)?;
    let (_, tag) = str::from_utf8(&page).ok()?.split_once(r#"<script id="boot""#)?;
    let (script, _) = tag.split_once('>')?.1.split_once("</script>")?;
    Some(format!("'sha256-{}'", BASE64_STANDARD.encode(Digest::of(&[script.as_bytes()]).0)))
}

pub fn read(path: &str) -> Option<Cow<'static, [u8]>> {
    // While working on the client, a debug build can serve its files as they are rebuilt.
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os("DAYMARK_WEB_DIR").filter(|_| !path.contains(".."))
    {
        return std::fs::read(std::path::Path::new(&folder).join(path.trim_start_matches('/')))
            .ok()
            .map(Cow::from);
    }
    ASSETS.get_file(path).map(|file| file.contents().into())
}
