//! The values that go into a query and come out of it, on either database.

use anyhow::{Context, bail};
use serde::{Serialize, de::DeserializeOwned};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// PostgreSQL wants to know the type of a null too.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Only in a row that was read.
    Null,
    Integer(Option<i64>),
    Real(f64),
    Text(Option<String>),
    Blob(Vec<u8>),
}

pub trait ToValue {
    fn to_value(&self) -> Value;
}

pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::store::value::ToValue::to_value(&$value)),*]
    };
}
pub(super) use params;

macro_rules! integers {
    ($($kind:ty),*) => {$(
        impl ToValue for $kind {
            fn to_value(&self) -> Value {
                Value::Integer(Some(i64::try_from(*self).unwrap_or(i64::MAX)))
            }
        }

        impl ToValue for Option<$kind> {
            fn to_value(&self) -> Value {
                self.map_or(Value::Integer(None), |number| number.to_value())
            }
        }

        impl FromValue for $kind {
            fn from_value(value: &Value) -> Option<Self> {
                if let Value::Integer(number) = value { Self::try_from((*number)?).ok() } else { None }
            }
        }
    )*};
}
integers!(i64, u32, u64, usize);

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value {
        (**self).to_value()
    }
}

impl ToValue for bool {
    fn to_value(&self) -> Value {
        i64::from(*self).to_value()
    }
}

impl ToValue for f64 {
    fn to_value(&self) -> Value {
        Value::Real(*self)
    }
}

/// PostgreSQL's text cannot hold a zero byte. JSON escapes it, and no name that is stored has one.
impl ToValue for str {
    fn to_value(&self) -> Value {
        Value::Text(Some(self.replace('\0', "\u{fffd}")))
    }
}

impl ToValue for String {
    fn to_value(&self) -> Value {
        self.as_str().to_value()
    }
}

impl ToValue for Option<String> {
    fn to_value(&self) -> Value {
        self.as_deref().to_value()
    }
}

impl ToValue for Option<&str> {
    fn to_value(&self) -> Value {
        self.map_or(Value::Text(None), str::to_value)
    }
}

impl ToValue for [u8] {
    fn to_value(&self) -> Value {
        Value::Blob(self.into())
    }
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Option<Self> {
        i64::from_value(value).map(|number| number != 0)
    }
}

impl FromValue for f64 {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Real(number) = value { Some(*number) } else { None }
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Text(text) = value { text.clone() } else { None }
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Blob(bytes) = value { Some(bytes.clone()) } else { None }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        if *value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

pub struct Row {
    pub columns: Arc<[String]>,
    pub values: Vec<Value>,
}

impl Row {
    pub fn get<T: FromValue>(&self, column: &str) -> anyhow::Result<T> {
        let Some(index) = self.columns.iter().position(|name| name == column) else {
            bail!("the query gives no column {column}");
        };
        T::from_value(&self.values[index]).with_context(|| format!("the column {column} holds something unexpected"))
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_str(self.get::<Option<String>>(column)?.as_deref().unwrap_or("null"))?)
    }

    /// An enum's variant, stored by the name that it has in JSON.
    pub fn word<T: DeserializeOwned>(&self, column: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_value(self.get::<String>(column)?.into())?)
    }

    pub fn time(&self, column: &str) -> anyhow::Result<String> {
        self.get(column).map(rfc3339)
    }
}

pub fn rfc3339(since_1970: u64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(since_1970)).to_string()
}

pub fn first<T: FromValue>(row: &Row) -> anyhow::Result<T> {
    row.get(&row.columns[0])
}

pub fn as_word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}
