//! Grants: what a device may do, and in which workspaces.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::events::WorkspaceId;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Read,
    Write,
    Terminal,
    Agent,
    Browser,
    Admin,
}

/// What a device may do, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Grant {
    pub scopes: BTreeSet<Scope>,
    /// Null means every workspace, later ones too.
    pub workspaces: Option<BTreeSet<WorkspaceId>>,
}

impl Grant {
    pub fn everything() -> Self {
        Self { scopes: <Scope as strum::VariantArray>::VARIANTS.iter().copied().collect(), workspaces: None }
    }

    pub fn reaches(&self, workspace: WorkspaceId) -> bool {
        self.workspaces.as_ref().is_none_or(|some| some.contains(&workspace))
    }

    /// Whether this grant allows everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.scopes.is_superset(&other.scopes)
            && match &other.workspaces {
                Some(some) => some.iter().all(|&workspace| self.reaches(workspace)),
                None => self.workspaces.is_none(),
            }
    }

    /// The grant that allows exactly what the two allow together. There is none if they differ in both scopes and
    /// workspaces, since joining those would give one's scopes in the other's workspaces.
    pub(super) fn combined(&self, other: &Self) -> Option<Self> {
        let exact = self.scopes == other.scopes
            || self.workspaces == other.workspaces
            || self.covers(other)
            || other.covers(self);
        exact.then(|| Self {
            scopes: &self.scopes | &other.scopes,
            workspaces: self
                .workspaces
                .as_ref()
                .zip(other.workspaces.as_ref())
                .map(|(ours, theirs)| ours | theirs),
        })
    }
}
