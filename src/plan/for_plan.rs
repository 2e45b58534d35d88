//! A flag's value for all plans or, as `PLAN=VALUE`, for one.

use std::str::FromStr;

#[derive(Clone, Debug)]
pub struct ForPlan<T> {
    pub plan: Option<String>,
    pub value: T,
}

impl<T> ForPlan<T> {
    /// One that names the plan beats one for all, and a later one an earlier.
    pub fn pick<'a>(all: &'a [Self], plan: &str) -> Option<&'a T> {
        let last_for = |plan: Option<&str>| all.iter().rfind(|it| it.plan.as_deref() == plan);
        last_for(Some(plan)).or(last_for(None)).map(|it| &it.value)
    }
}

impl<T: FromStr> FromStr for ForPlan<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let (plan, value) = text.split_once('=').map_or((None, text), |(plan, value)| (Some(plan.to_owned()), value));
        Ok(Self { plan, value: value.parse()? })
    }
}
