//! The values of late expressions, as far as they are known.

use gfxasm_codeobj::consts::{STB_LOCAL, STT_GNU_IFUNC};
use gfxasm_syntax::expr::{Binary, Expr, ExprValue, Specifier, SymbolId, Term, Unary};

use super::Module;
use super::sections::SectionPoint;
use super::symbols::{Basis, Definition, Linear, Memo, NoValue};

impl Basis {
    /// The awaited symbol is chosen by a hash, so that in whatever order they are defined, few turn out to be awaited.
    fn add_undefined(&mut self, undefined: Option<SymbolId>, awaited: Option<SymbolId>) {
        self.undefined = self.undefined.or(undefined);
        self.awaited = self.awaited.into_iter().chain(awaited).min_by_key(|id| id.0.wrapping_mul(0x9e37_79b9));
    }
}

impl Module<'_> {
    #[inline]
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Linear, NoValue> {
        match expr.as_symbol().filter(|&id| matches!(self.symbols[id].definition, Definition::Label(_))) {
            Some(label) => Ok(Linear { add: Some(label), ..Linear::default() }),
            None => self.evaluate_terms(expr),
        }
    }

    #[inline(never)]
    fn evaluate_terms(&mut self, expr: &Expr) -> Result<Linear, NoValue> {
        expr.symbols().for_each(|id| self.settle(id));
        self.compute(expr, &mut Basis::default())
    }

    /// The expression as a number. An error says why it is none.
    pub fn absolute(&mut self, expr: &Expr) -> Result<i64, String> {
        self.evaluate(expr).and_then(Linear::absolute).map_err(|fault| self.explain(fault))
    }

    /// The value as a number. After the layout, every difference of labels in one section is one.
    pub fn constant(&mut self, value: &ExprValue) -> Result<i64, String> {
        match value {
            ExprValue::Constant(value) => Ok(*value),
            ExprValue::Late(expr) => self.absolute(expr),
        }
    }

    pub fn explain(&self, fault: NoValue) -> String {
        match fault {
            NoValue::Cycle(id) => format!("`{}` is defined in terms of itself", self.symbols.shown(id)),
            NoValue::DivisionByZero => "division by zero".into(),
            NoValue::NotConstant(id) => {
                let name = self.symbols.shown(id);
                match (self.symbols[id].definition, self.sections.laid_out) {
                    (Definition::Undefined, _) if !self.settings.has_processor && name.0.starts_with(b".amdgcn.") => {
                        format!("`{name}` has a value only once `--mcpu` or `.amdgcn_target` has named the processor")
                    }
                    (Definition::Undefined, true) => format!("`{name}` is never defined"),
                    (Definition::Undefined, false) => format!("expected a constant, but `{name}` is not defined yet"),
                    _ => format!("expected a constant, but this depends on the address of `{name}`"),
                }
            }
        }
    }

    /// What a symbol is set to, with other variables replaced by their own values.
    pub fn value_of(&mut self, id: SymbolId) -> Result<Linear, NoValue> {
        self.settle(id);
        match self.symbols[id].definition {
            Definition::Constant(value) => Ok(Linear::number(value)),
            _ => self.memo(id).map_or(Ok(Linear { add: Some(id), ..Linear::default() }), |memo| memo.result),
        }
    }

    /// Like LLVM, this leaves a difference of labels late, so that an instruction takes it as a literal.
    #[inline(never)]
    pub fn variable_as_constant(&mut self, id: SymbolId) -> Option<i64> {
        if self.still_waits(id) {
            return None;
        }
        self.settle(id);
        self.memo(id).filter(|memo| !memo.basis.labels)?.result.ok()?.absolute().ok()
    }

    /// Whether a variable is known to rest on an undefined symbol even now. That spares evaluating a long chain again
    /// for each link that is added to it.
    fn still_waits(&mut self, id: SymbolId) -> bool {
        let Definition::Variable(index) = self.symbols[id].definition else { return false };
        let old = self.symbols.variables[index as usize].memo.and_then(|memo| memo.basis.awaited);
        let Some(old) = old else { return false };
        self.settle(old);
        let awaited = match self.symbols[old].definition {
            Definition::Undefined => Some(old),
            _ => self.memo(old).and_then(|memo| memo.basis.awaited),
        };
        let awaited = awaited.filter(|&id| self.symbols[id].definition == Definition::Undefined);
        if let Some(memo) = self.symbols.variables[index as usize].memo.as_mut().filter(|_| awaited.is_some()) {
            memo.basis.awaited = awaited;
        }
        awaited.is_some()
    }

    pub fn is_defined(&mut self, id: SymbolId) -> bool {
        self.settle(id);
        match self.symbols[id].definition {
            Definition::Label(_) | Definition::Constant(_) => true,
            _ => self.memo(id).is_some_and(|memo| memo.basis.undefined.is_none()),
        }
    }

    /// The label that an evaluated symbol is or counts from, and how far.
    pub fn position_of(&self, id: SymbolId) -> Option<(SectionPoint, i64)> {
        let (label, offset) = match self.memo(id).map(|memo| memo.result) {
            Some(Ok(Linear { add: Some(label), subtract: None, constant, specifier: None })) => (label, constant),
            _ => (id, 0),
        };
        if let Definition::Label(position) = self.symbols[label].definition { Some((position, offset)) } else { None }
    }

    /// The section of an evaluated symbol and its offset there, once sections are laid out.
    pub fn address_of(&self, id: SymbolId) -> Option<(u32, i64)> {
        let (position, offset) = self.position_of(id)?;
        Some((self.sections.section_of(position), offset.wrapping_add(self.sections.offset_of(position) as i64)))
    }

    pub fn binds_locally(&self, id: SymbolId) -> bool {
        self.symbols[id].binding.is_none_or(|binding| binding == STB_LOCAL) && self.symbols[id].kind != STT_GNU_IFUNC
    }

    /// How far `target` lies after `position`, if it is in the same section.
    pub fn reach(&self, position: SectionPoint, target: Linear) -> Option<i64> {
        let Linear { add: Some(id), subtract: None, constant, specifier: None } = target else { return None };
        let (label, offset) = self.position_of(id)?;
        Some(self.sections.distance(position, label)?.wrapping_add(offset).wrapping_add(constant))
    }

    /// An alias of an undefined symbol has no entry of its own in the file.
    pub fn has_entry(&self, id: SymbolId, value: Linear) -> bool {
        value.add.is_none_or(|base| base == id || self.symbols[base].definition != Definition::Undefined)
    }

    #[inline]
    fn memo(&self, id: SymbolId) -> Option<&Memo> {
        let Definition::Variable(index) = self.symbols[id].definition else { return None };
        self.symbols.variables[index as usize].memo.as_ref().filter(|memo| {
            memo.epoch == self.symbols.epoch
                && memo.basis.undefined.is_none_or(|id| self.symbols[id].definition == Definition::Undefined)
        })
    }

    /// The variable's index, if it needs evaluating.
    #[inline]
    fn unsettled(&self, id: SymbolId) -> Option<usize> {
        let Definition::Variable(index) = self.symbols[id].definition else { return None };
        let waiting = self.memo(id).is_none() && !self.symbols.variables[index as usize].being_evaluated;
        waiting.then_some(index as usize)
    }

    /// Evaluates a variable and those that it rests on. Chains can be long, so this does not recurse.
    fn settle(&mut self, id: SymbolId) {
        let Some(first) = self.unsettled(id) else { return };
        let (mut index, mut next_term, mut waiting) = (first, 0, Vec::new());
        loop {
            self.symbols.variables[index].being_evaluated = true;
            let expr = &self.symbols.variables[index].expr;
            let needed = expr.terms().iter().enumerate().skip(next_term).find_map(|(at, term)| match term {
                Term::Symbol(id, _) => Some((at, self.unsettled(*id)?)),
                _ => None,
            });
            if let Some((at, needed)) = needed {
                waiting.push((index, at + 1));
                (index, next_term) = (needed, 0);
                continue;
            }
            let mut basis = Basis::default();
            let result = self.compute(expr, &mut basis).map(|value| match value.add.and_then(|id| self.memo(id)) {
                Some(Memo { result: Ok(base @ Linear { add: Some(_), .. }), .. }) => {
                    Linear { add: base.add, constant: value.constant.wrapping_add(base.constant), ..value }
                }
                _ => value,
            });
            let variable = &mut self.symbols.variables[index];
            variable.memo = Some(Memo { epoch: self.symbols.epoch, result, basis });
            variable.being_evaluated = false;
            let Some(outer) = waiting.pop() else { return };
            (index, next_term) = outer;
        }
    }

    /// The variables in `expr` are settled.
    fn compute(&self, expr: &Expr, basis: &mut Basis) -> Result<Linear, NoValue> {
        if let [Term::Symbol(id, specifier)] = *expr.terms() {
            return self.operand(id, specifier, basis);
        }
        let mut stack: Vec<Linear> = Vec::with_capacity(4);
        for &term in expr.terms() {
            let mut pop = || stack.pop().expect("operands come before their operator");
            let value = match term {
                Term::Constant(value) => Linear::number(value),
                Term::Symbol(id, specifier) => self.operand(id, specifier, basis)?,
                Term::Unary(Unary::Plus) => pop(),
                Term::Unary(Unary::Minus) => pop().negated(),
                Term::Unary(operator) => Linear::number(operator.apply(pop().absolute()?)),
                Term::Binary(Binary::Add) => self.sum(pop(), pop())?,
                Term::Binary(Binary::Subtract) => self.sum(pop().negated(), pop())?,
                Term::Binary(operator) => {
                    let (right, left) = (pop(), pop());
                    Linear::number(operator.apply(left.absolute()?, right.absolute()?).ok_or(NoValue::DivisionByZero)?)
                }
                Term::Call(function, count) => {
                    let arguments = stack.drain(stack.len() - count as usize..).map(Linear::absolute);
                    let arguments = arguments.collect::<Result<Vec<i64>, NoValue>>()?;
                    let result = function.apply(&arguments, Some(self.settings.processor()));
                    Linear::number(result.ok_or(NoValue::DivisionByZero)?)
                }
            };
            stack.push(value);
        }
        Ok(stack[0])
    }

    fn operand(&self, id: SymbolId, specifier: Option<Specifier>, basis: &mut Basis) -> Result<Linear, NoValue> {
        let itself = Linear { add: Some(id), specifier, ..Linear::default() };
        match self.symbols[id].definition {
            Definition::Constant(value) if specifier.is_none() => return Ok(Linear::number(value)),
            Definition::Undefined => basis.add_undefined(Some(id), Some(id)),
            Definition::Variable(_) => {
                let memo = self.memo(id).ok_or(NoValue::Cycle(id))?;
                basis.add_undefined(memo.basis.undefined, memo.basis.awaited);
                basis.labels |= memo.basis.labels;
                let value = memo.result?;
                // A relocation names an alias of a label, since the alias may be the one that is global.
                if self.position_of(id).is_none() {
                    return match (specifier, value) {
                        (None, _) => Ok(value),
                        (_, Linear { add: None, subtract: None, .. }) => Ok(itself),
                        (_, Linear { subtract: None, specifier: None, .. }) => Ok(Linear { specifier, ..value }),
                        _ => Err(NoValue::NotConstant(id)),
                    };
                }
            }
            _ => basis.labels = true,
        }
        Ok(itself)
    }

    fn sum(&self, mut right: Linear, mut left: Linear) -> Result<Linear, NoValue> {
        let mut constant = left.constant.wrapping_add(right.constant);
        let specifier = left.specifier.or(right.specifier);
        if specifier.is_none() {
            for (add, subtract) in [(&mut left.add, &mut right.subtract), (&mut right.add, &mut left.subtract)] {
                if let Some(distance) = add.zip(*subtract).and_then(|(to, from)| self.distance(from, to)) {
                    (*add, *subtract, constant) = (None, None, constant.wrapping_add(distance));
                }
            }
        }
        let negated_specifier = [left, right].into_iter().find_map(|side| side.specifier.and(side.subtract));
        if let Some(id) = left.add.and(right.add).or(left.subtract.and(right.subtract)).or(negated_specifier) {
            let mut symbols = [left.add, left.subtract, right.add, right.subtract].into_iter().flatten();
            let undefined = symbols.find(|&id| self.symbols[id].definition == Definition::Undefined);
            return Err(NoValue::NotConstant(undefined.unwrap_or(id)));
        }
        Ok(Linear { add: left.add.or(right.add), subtract: left.subtract.or(right.subtract), constant, specifier })
    }

    fn distance(&self, from: SymbolId, to: SymbolId) -> Option<i64> {
        let ((from, from_offset), (to, to_offset)) = (self.position_of(from)?, self.position_of(to)?);
        Some(self.sections.distance(from, to)?.wrapping_add(to_offset.wrapping_sub(from_offset)))
    }
}
