//! The web client's files, which `build.rs` puts in the binary, each with a gzipped twin.

use actix_web::{HttpRequest, HttpResponse, http::header};
use include_dir::{Dir, include_dir};

static ASSETS: Dir = include_dir!("$OUT_DIR/assets");

pub fn serve(path: &str, request: &HttpRequest) -> HttpResponse {
    let mut response = HttpResponse::Ok();
    response.content_type(mime_guess::from_path(path).first_or_octet_stream());
    // While working on the client, a debug build can serve its files as they are rebuilt.
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os("DAYMARK_WEB_DIR").filter(|_| !path.contains(".."))
        && let Ok(file) = std::fs::read(std::path::Path::new(&folder).join(path.trim_start_matches('/')))
    {
        return response.body(file);
    }

    let accepted = request.headers().get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
    let gzip =
        accepted.is_some_and(|encodings| encodings.split(',').any(|encoding| encoding.trim() == "gzip"));
    let Some(file) = ASSETS.get_file(if gzip { format!("{path}.gz") } else { path.into() }) else {
        return HttpResponse::NotFound().finish();
    };
    if gzip {
        response.insert_header((header::CONTENT_ENCODING, "gzip"));
    }
    // Names under assets/ hold a hash of their content.
    let caching = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    response
        .insert_header((header::CACHE_CONTROL, caching))
        .insert_header((header::VARY, "accept-encoding"))
        .body(file.contents())
}
