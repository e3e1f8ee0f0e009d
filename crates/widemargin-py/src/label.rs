//! Class labels as Python holds them.

use pyo3::prelude::*;
use widemargin::Label;

#[derive(FromPyObject, IntoPyObject)]
pub enum ClassLabel {
    Boolean(bool),
    Integer(i64),
    Text(String),
}

impl From<&ClassLabel> for Label {
    fn from(class: &ClassLabel) -> Self {
        match class {
            ClassLabel::Boolean(value) => Self::Boolean(*value),
            ClassLabel::Integer(value) => Self::Integer(*value),
            ClassLabel::Text(value) => value.into(),
        }
    }
}

impl From<&Label> for ClassLabel {
    fn from(label: &Label) -> Self {
        match label {
            Label::Boolean(value) => Self::Boolean(*value),
            Label::Integer(value) => Self::Integer(*value),
            other => Self::Text(other.to_string()),
        }
    }
}
