//! Polynomials with whole coefficients. An operation gives `None` if it overflows or its result is too large.

use std::collections::{BTreeMap, BTreeSet};

/// Far more than any subscript has. Products of sums would otherwise grow without bound.
const MOST_TERMS: usize = 48;
const MOST_FACTORS: usize = 8;

/// A product of atoms, in sorted order.
type Monomial<A> = Vec<A>;

/// The coefficient of each monomial. None of them is zero.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Polynomial<A>(BTreeMap<Monomial<A>, i128>);

impl<A: Copy + Ord> Polynomial<A> {
    pub fn number(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn atom(atom: A) -> Self {
        Self::term(vec![atom], 1)
    }

    fn term(monomial: Monomial<A>, coefficient: i128) -> Self {
        Self((coefficient != 0).then_some((monomial, coefficient)).into_iter().collect())
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&[A], i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (&monomial[..], coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = A> {
        self.0.keys().flatten().copied()
    }

    pub fn constant(&self) -> Option<i128> {
        self.0.iter().try_fold(0, |_, (monomial, &coefficient)| monomial.is_empty().then_some(coefficient))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The greatest term, by degree and then by its atoms. A product's is the product of its factors'.
    pub fn leading(&self) -> Option<(&[A], i128)> {
        self.terms().max_by(|(a, _), (b, _)| a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev())))
    }

    /// `self + factor * other`
    pub fn plus_times(&self, other: &Self, factor: i128) -> Option<Self> {
        let mut sum = self.0.clone();
        for (monomial, coefficient) in &other.0 {
            let entry = sum.entry(monomial.clone()).or_default();
            *entry = entry.checked_add(coefficient.checked_mul(factor)?)?;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        (sum.len() <= MOST_TERMS && sum.values().all(|&each| each != i128::MIN)).then_some(Self(sum))
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_times(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_times(other, -1)
    }

    pub fn scaled(&self, factor: i128) -> Option<Self> {
        Self::number(0).plus_times(self, factor)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        self.0.iter().try_fold(Self::number(0), |sum, (ours, &factor)| {
            let terms = other.0.iter().map(|(theirs, &coefficient)| {
                let mut monomial = [&ours[..], theirs].concat();
                monomial.sort();
                (monomial.len() <= MOST_FACTORS).then_some((monomial, coefficient))
            });
            sum.plus_times(&Self(terms.collect::<Option<_>>()?), factor)
        })
    }

    /// What it grows by when the atom grows by one. None if it is not linear in the atom.
    pub fn stride(&self, atom: A) -> Option<Self> {
        let quotients = self.terms().filter_map(|(monomial, factor)| Some((without(monomial, &[atom])?, factor)));
        Some(Self(quotients.collect())).filter(|stride| stride.atoms().all(|each| each != atom))
    }

    /// An upper bound without the atoms that have limits, wherever their factors are constants.
    pub fn greatest(&self, limits: impl Fn(A) -> Option<[i128; 2]>) -> Option<Self> {
        self.terms().try_fold(Self::number(0), |sum, (monomial, factor)| {
            let limit = if let &[atom] = monomial { limits(atom).map(|it| it[usize::from(factor > 0)]) } else { None };
            sum.plus_times(&limit.map_or_else(|| Self::term(monomial.to_vec(), 1), Self::number), factor)
        })
    }

    /// Replaces each atom that has a `depth` by the value that `end` picks, given the atom's stride. The deepest go first,
    /// since their values may name the others.
    pub fn eliminated(
        &self,
        depth: impl Fn(A) -> Option<usize>,
        mut end: impl FnMut(A, &Self) -> Option<Self>,
    ) -> Option<Self> {
        let mut value = self.clone();
        for _ in 0..MOST_TERMS {
            let Some(atom) = value.atoms().filter(|&it| depth(it).is_some()).max_by_key(|&it| depth(it)) else {
                return Some(value);
            };
            let stride = value.stride(atom)?;
            value = value.plus(&stride.times(&end(atom, &stride)?.minus(&Self::atom(atom))?)?)?;
        }
        None
    }

    /// With each atom replaced by a polynomial.
    pub fn substituted<B: Copy + Ord>(&self, value: impl Fn(A) -> Polynomial<B>) -> Option<Polynomial<B>> {
        self.terms().try_fold(Polynomial::number(0), |sum, (monomial, factor)| {
            let product = monomial.iter().try_fold(Polynomial::number(1), |all, &atom| all.times(&value(atom)))?;
            sum.plus_times(&product, factor)
        })
    }

    /// The quotient and the remainder. A constant that the divisor does not divide is rounded to the nearest multiple.
    pub fn divided(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (leading, size) = divisor.leading()?;
        let (mut quotient, mut rest) = (Self::number(0), self.clone());
        for _ in 0..MOST_TERMS {
            let part = rest.terms().rev().find_map(|(monomial, coefficient)| {
                let times = match monomial {
                    [] => coefficient.checked_add(coefficient.signum() * ((size.abs() - 1) / 2))? / size,
                    _ if coefficient % size == 0 => coefficient / size,
                    _ => 0,
                };
                Some(Self::term(without(monomial, leading)?, times)).filter(|part| !part.is_zero())
            });
            let Some(part) = part else { return Some((quotient, rest)) };
            (quotient, rest) = (quotient.plus(&part)?, rest.minus(&part.times(divisor)?)?);
        }
        None
    }

    /// The sum of the parts as strides times digits, the largest stride first. The strides are the `given` ones and
    /// those of the atoms that vary.
    pub fn digits(parts: &[Self], given: &[Self], varies: impl Fn(A) -> bool) -> Option<Vec<(Self, Self)>> {
        let mut strides = [&[Self::number(1)], given].concat();
        for part in parts {
            for atom in part.atoms().filter(|&atom| varies(atom)).collect::<BTreeSet<_>>() {
                let stride = part.stride(atom).filter(|stride| !stride.atoms().any(&varies))?;
                let stride = stride.scaled(stride.leading()?.1.signum())?;
                strides.extend((!strides.contains(&stride)).then_some(stride));
            }
        }
        strides
            .sort_by_key(|stride| stride.leading().map(|(monomial, size)| std::cmp::Reverse((monomial.len(), size))));
        let (mut digits, mut rests) = (Vec::new(), parts.to_vec());
        for stride in strides {
            let mut digit = Self::number(0);
            for rest in &mut rests {
                let (quotient, remainder) = rest.divided(&stride)?;
                (digit, *rest) = (digit.plus(&quotient)?, remainder);
            }
            digits.extend((!digit.is_zero()).then_some((stride, digit)));
        }
        Some(digits)
    }

    /// Divided by its leading coefficient if that divides all others, and otherwise by the sign of that.
    pub fn primitive(&self) -> Option<Self> {
        let size = self.leading()?.1;
        let divides = |factor: &i128| self.0.values().all(|each| each % factor == 0);
        let factor = Some(size).filter(divides).unwrap_or(size.signum());
        Some(Self(self.0.iter().map(|(monomial, each)| (monomial.clone(), each / factor)).collect()))
    }

    /// Given that the atoms for which `is_positive` holds are at least 1.
    pub fn is_never_negative(&self, is_positive: impl Fn(A) -> bool) -> bool {
        let grows = |(monomial, coefficient): (&[A], i128)| {
            monomial.is_empty() || coefficient > 0 && monomial.iter().all(|&atom| is_positive(atom))
        };
        self.terms().all(grows) && self.0.values().fold(0i128, |sum, &each| sum.saturating_add(each)) >= 0
    }
}

/// None unless `factors` divides the monomial.
fn without<A: Copy + Ord>(monomial: &[A], factors: &[A]) -> Option<Monomial<A>> {
    let mut rest = monomial.to_vec();
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    type Polynomial = super::Polynomial<char>;

    /// Each term is a coefficient and the letters of its atoms.
    fn of(terms: &[(i128, &str)]) -> Polynomial {
        let term = |&(coefficient, atoms): &(i128, &str)| Polynomial::term(atoms.chars().collect(), coefficient);
        terms.iter().map(term).fold(Polynomial::number(0), |sum, term| sum.plus(&term).unwrap())
    }

    #[test]
    fn a_flat_subscript_divides_into_row_and_column() {
        // (i - 1) * (n + 2) + j
        let subscript = of(&[(1, "in"), (2, "i"), (-1, "n"), (-2, ""), (1, "j")]);
        let parts = subscript.divided(&of(&[(1, "n"), (2, "")]));
        assert_eq!(parts, Some((of(&[(1, "i"), (-1, "")]), of(&[(1, "j")]))));
    }

    #[test]
    fn a_constant_is_rounded_to_the_nearest_multiple() {
        let parts = of(&[(100, "i"), (99, "")]).divided(&Polynomial::number(100));
        assert_eq!(parts, Some((of(&[(1, "i"), (1, "")]), Polynomial::number(-1))));
    }

    #[test]
    fn overflow_and_growth_give_no_result() {
        assert_eq!(Polynomial::number(i128::MAX).scaled(2), None);
        let sum = of(&[(1, "a"), (1, "b"), (1, "c"), (1, "d")]);
        assert_eq!((0..6).try_fold(sum.clone(), |power, _| power.times(&sum)), None);
        assert_eq!(of(&[(1, "ii")]).stride('i'), None);
    }
}
