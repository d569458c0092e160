//! Reading the definitions of types, and static objects.

use super::lex::{Line, Parsed};
use super::parse_module::{Reader, import, known, next_id};
use crate::module::{ConstOp, Definition, Form, Member, Static};
use crate::*;

/// As many as WebAssembly's validator allows.
const MAX_DEPTH: usize = 63;

impl Reader {
    fn ref_type(&self, line: &mut Line) -> Parsed<RefType> {
        line.word_that(
            "a declared type such as `class0` or `null.any`",
            &self.names,
            |ty: &RefType| match ty.heap() {
                HeapType::Class(class) => self.module.classes.is_valid(class),
                HeapType::Signature(signature) => self.module.signatures.is_valid(signature),
                _ => true,
            },
        )
    }

    pub(super) fn definition(&mut self, line: &mut Line) -> Parsed<()> {
        let (offset, id) = (line.offset(), self.ref_type(line)?.heap());
        let module = &self.module;
        let (form, types): (_, Vec<Type>) = match id {
            _ if !self.defined.insert(id) => {
                return Err((offset, "this type is defined already".into()));
            }
            HeapType::Signature(id) => (
                Form::Function,
                [module.signatures[id].params(), module.signatures[id].results()].concat(),
            ),
            HeapType::Class(class) => {
                let fields = module.storages(class).map(Storage::ty);
                if fields.len() == 0 && line.eat("array") {
                    let storage: Storage = line.word("a storage such as `i64` or `ref`")?;
                    (Form::Array(storage), vec![storage.ty()])
                } else if line.eat("exception") {
                    let signature =
                        line.take("a declared signature", |word| known(word, &module.signatures))?;
                    (Form::Exception(signature, import(line)?), fields.collect())
                } else {
                    (Form::Struct, fields.collect())
                }
            }
            _ => return Err((offset, "expected a class or a signature".into())),
        };
        let parent =
            line.eat("extends").then(|| self.ref_type(line).map(RefType::heap)).transpose()?;
        let fits = |parent: HeapType| {
            module.definition(parent).is_some_and(|it| it.is_open && it.form == form)
                && parent.ancestors(|ty| module.parent(ty)).count() <= MAX_DEPTH + 3
                && self.shares_layout(id, parent)
        };
        if !parent.is_none_or(fits) {
            return Err((
                offset,
                "its parent must be an earlier, open type of the same shape".into(),
            ));
        }
        let is_open = line.eat("open");
        let members = line.after_commas(|line| {
            let is_mutable = line.eat("mut");
            Ok(Member {
                declared: (!line.eat("number")).then(|| self.ref_type(line)).transpose()?,
                is_mutable,
            })
        })?;
        let expected = types.iter().map(|&ty| ty.is_reference().then_some(ty));
        if !members.iter().map(|member| member.declared.map(RefType::ty)).eq(expected) {
            return Err((
                offset,
                "expected `number` or a fitting type for each field, parameter and result".into(),
            ));
        }
        let definition = Definition { form, parent, is_open, members };
        match id {
            HeapType::Class(class) => self.module.classes[class].definition = definition,
            HeapType::Signature(signature) => {
                self.module.types.signatures[signature] = Some(definition)
            }
            _ => {}
        }
        Ok(())
    }

    fn shares_layout(&self, below: HeapType, above: HeapType) -> bool {
        let Module { classes, signatures, .. } = &self.module;
        match (below, above) {
            (HeapType::Class(below), HeapType::Class(above)) => {
                classes[below].fields.starts_with(&classes[above].fields)
            }
            (HeapType::Signature(below), HeapType::Signature(above)) => {
                signatures[below] == signatures[above]
            }
            _ => false,
        }
    }

    pub(super) fn group(&mut self, line: &mut Line) -> Parsed<()> {
        let (offset, mut group) = (line.offset(), vec![self.ref_type(line)?.heap()]);
        group.extend(line.after_commas(|line| self.ref_type(line).map(RefType::heap))?);
        for &member in &group {
            let is_ready = |it: &Definition| {
                !matches!(it.form, Form::Exception(..))
                    && it.parent.is_none_or(|parent| self.grouped.contains(&parent))
            };
            if !self.module.definition(member).is_some_and(is_ready) || !self.grouped.insert(member)
            {
                return Err((
                    offset,
                    "a group lists defined types, each once and after its parent".into(),
                ));
            }
        }
        self.module.types.groups.push(group);
        Ok(())
    }

    pub(super) fn static_object(&mut self, line: &mut Line) -> Parsed<()> {
        let module = &self.module;
        next_id(line, &module.statics)?;
        let (offset, class) =
            (line.offset(), line.take("a declared class", |word| known(word, &module.classes))?);
        let mut fields = module.storages(class);
        let values = line.after_commas(|line| {
            let storage = module
                .element(class)
                .or_else(|| fields.next())
                .ok_or_else(|| line.expected("no more fields"))?;
            match self.const_expr(line, storage.ty())?[..] {
                [value] if value.is_constant() => Ok(value),
                _ => {
                    Err((offset, "a static holds constants, functions and earlier statics".into()))
                }
            }
        })?;
        if fields.count() > 0 || !module.can_be_static(class) {
            return Err((
                offset,
                "a static needs a value for each field, and no reference that can change".into(),
            ));
        }
        self.module.statics.push(Static { class, values });
        Ok(())
    }

    pub(super) fn holds(&mut self, line: &mut Line) -> Parsed<()> {
        let (offset, module) = (line.offset(), &self.module);
        let declared_as = |line: &mut Line, ty: Type| {
            let declared = self.ref_type(line)?;
            if declared.ty() != ty {
                return Err((offset, format!("it cannot hold a {}", declared.ty())));
            }
            Ok(Some(declared))
        };
        if let Some(id) = line.take_if(|word| known(word, &module.globals)) {
            self.module.types.globals[id] = declared_as(line, module.globals[id].ty)?;
        } else {
            let id = line.take("a declared global or table", |word| known(word, &module.tables))?;
            self.module.types.tables[id] = declared_as(line, module.tables[id].ty)?;
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, line: &mut Line) -> Parsed<()> {
        let table = line.take("a declared table", |word| known(word, &self.module.tables))?;
        self.module.tables[table].initial = self.const_expr(line, self.module.tables[table].ty)?;
        Ok(())
    }

    /// Reads a step of a constant expression that makes a reference, if one comes next, with the types
    /// that it pops and the type that it pushes.
    pub(super) fn reference_op(
        &self,
        line: &mut Line,
        stack: &[Type],
    ) -> Parsed<Option<(ConstOp, Vec<Type>, Type)>> {
        let module = &self.module;
        let array = |line: &mut Line| {
            line.take("the class of an array", |word| {
                let class = known(word, &module.classes)?;
                Some((class, module.element(class)?.ty()))
            })
        };
        let (op, inputs) = if line.eat("new") {
            let class = line.take("the class of a struct", |word| {
                known(word, &module.classes).filter(|&it| module.element(it).is_none())
            })?;
            (ConstOp::New(class), module.storages(class).map(Storage::ty).collect())
        } else if line.eat("new_filled") {
            let (class, ty) = array(line)?;
            (ConstOp::NewFilled(class), vec![ty, Type::I32])
        } else if line.eat("new_fixed") {
            let (class, ty) = array(line)?;
            let len =
                line.word_that("the number of elements given", &self.names, |&len: &u32| {
                    len as usize <= stack.len()
                })?;
            (ConstOp::NewFixed(class, len), vec![ty; len as usize])
        } else if line.eat("i31") {
            (ConstOp::I31, vec![Type::I32])
        } else if line.eat("reinterpret") {
            let (from, to) = if stack.last() == Some(&Type::Ref) {
                (Type::Ref, Type::ExternRef)
            } else {
                (Type::ExternRef, Type::Ref)
            };
            return Ok(Some((ConstOp::Reinterpret(to), vec![from], to)));
        } else if let Some(object) = line.take_if(|word| known(word, &module.statics)) {
            (ConstOp::Static(object), Vec::new())
        } else {
            return Ok(None);
        };
        Ok(Some((op, inputs, Type::Ref)))
    }
}
