//! A page's file input that is waiting for files.

use std::path::{Path, PathBuf};

use thirtyfour::cdp::{
    BackendNodeId,
    domains::{dom, runtime},
};

use super::{Result, bad_request, cdp::Session};
use crate::{
    drivers::workspace::relative,
    protocol::browser::{ChosenFile, FileChooser},
};

#[derive(Clone)]
pub struct Chooser {
    pub shown: FileChooser,
    pub frame: String,
    pub session: Session,
    pub node: BackendNodeId,
}

impl Chooser {
    /// Tells the page that nothing was chosen.
    pub async fn cancel(self) -> Result {
        let node = dom::ResolveNode { backend_node_id: Some(self.node), ..Default::default() };
        let input = self.session.send(node).await?.object.object_id;
        self.session.post_command(runtime::CallFunctionOn {
            function_declaration:
                "function () { this.dispatchEvent(new Event('cancel', { bubbles: true })) }".into(),
            object_id: input,
            arguments: None,
            execution_context_id: None,
            await_promise: None,
            return_by_value: None,
            user_gesture: None,
        });
        Ok(())
    }

    /// Returns each file's path in the upload's folder. Each gets a subfolder, since two may share a name.
    pub fn places(&self, files: &[ChosenFile]) -> Result<Vec<PathBuf>> {
        let FileChooser { multiple, folder, .. } = self.shown;
        let Some(first) = files.first() else { return Err(bad_request("No file was chosen.")) };
        if files.len() > 1 && !multiple && !folder {
            return Err(bad_request("The page takes only one file."));
        }
        let top = first.name.split_once('/').map(|(top, _)| top);
        let place = |(index, ChosenFile { name, .. }): (usize, &ChosenFile)| {
            let is_plain = !name.is_empty() && relative(name).is_ok_and(|it| it == *name);
            match name.split_once('/') {
                None if is_plain && !folder => Ok(Path::new(&index.to_string()).join(name)),
                Some((parent, _)) if is_plain && folder && Some(parent) == top => Ok(PathBuf::from(name)),
                _ if folder => Err(bad_request(
                    "The page asks for a folder, so each name is a path that begins with it.",
                )),
                _ => Err(bad_request("A file's name has no slash in it, and is not empty, `.` or `..`.")),
            }
        };
        files.iter().enumerate().map(place).collect()
    }
}
