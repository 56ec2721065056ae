//! The operations on text that HCL and Jinja share. Each gives `None` if its result is not known.

use super::limits::Limits;
use super::value::{Data, Value};
use crate::gke::facts::Text;

impl Value {
    /// Fills in the `%s`, `%d` and `%v` of this pattern.
    pub fn formatted(&self, values: &[Self]) -> Option<Text> {
        let mut parts = self.as_str()?.split('%');
        let mut texts = vec![parts.next()?.into()];
        let mut values = values.iter();
        for part in parts {
            texts.extend([values.next()?.spelt()?, part.strip_prefix(['s', 'd', 'v'])?.into()]);
        }
        Some(Text::concat(texts))
    }

    pub fn joined(&self, separator: &str, limits: &mut Limits) -> Option<Data> {
        let Data::List(items) = &self.data else { return None };
        limits.fits(items.len().saturating_mul(separator.len()), &self.place).then_some(())?;
        let texts: Vec<_> = items.iter().map(Self::spelt).collect::<Option<_>>()?;
        Some(Data::text(Text::join(texts, &separator.into())))
    }

    pub fn split(&self, separator: &str, limits: &mut Limits) -> Option<Data> {
        const MOST_PARTS: usize = 10_000;
        let text = self.spelt().filter(|_| !separator.is_empty() && !self.is_unknown())?;
        let cuts = text.matches(separator).take(MOST_PARTS).count();
        (cuts < MOST_PARTS && limits.spend_steps(cuts, &self.place)).then_some(())?;
        Some(Data::list(text.split(separator).map(|part| Data::text(part).at(&self.place))))
    }

    pub fn replaced(&self, from: &Self, to: &Self, limits: &mut Limits) -> Option<Data> {
        let (text, from, to) = (self.as_str()?, from.as_str()?, to.as_str()?);
        let growth = text.matches(from).count().saturating_mul(to.len());
        limits.fits(growth, &self.place).then(|| Data::text(text.replace(from, to)))
    }
}
