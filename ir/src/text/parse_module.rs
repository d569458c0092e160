//! Reading a module: its functions' headings, then its declarations, then the bodies.

use super::lex::{Line, Parsed, lines};
use super::word::read_name;
use super::{DumpOption, SMALL_CALLS};
use super::{FunctionNames, MAGIC, ParseError, VERSION, Word, migrate, parse_body, read_constant};
use crate::module::*;
use crate::*;

/// Reads and verifies a module. Without a `tare-ir` line, the text is taken as version 1.
pub fn parse(file: &str, text: &str) -> Result<Module, ParseError> {
    parse_dump(file, text).map(|(module, _)| module)
}

/// Like [`parse`], but also returns the file's `option` lines.
pub fn parse_dump(file: &str, text: &str) -> Result<(Module, Vec<DumpOption>), ParseError> {
    let read = |text: &str| {
        let reader = Reader { module: Module::new(file), ..Reader::default() };
        reader.read(text).map_err(|error| located(file, text, error))
    };
    let version = version(text).map_err(|error| located(file, text, error))?;
    if version == VERSION {
        return read(text);
    }
    let (mut module, mut options) =
        read(&migrate::text(text).map_err(|error| located(file, text, error))?)?;
    migrate::steps(&mut module, &mut options);
    Ok((module, options))
}

fn located(file: &str, text: &str, (offset, problem): (usize, String)) -> ParseError {
    let (line, column) = SourceText::new(text).line_column(offset as u32);
    ParseError { file: file.escape_debug().to_string(), line, column, problem }
}

#[derive(Default)]
pub(super) struct Reader {
    pub module: Module,
    options: Vec<DumpOption>,
    pub names: FunctionNames,
    /// The types that have had their `type` line.
    pub defined: rustc_hash::FxHashSet<HeapType>,
    /// The types that are in some group.
    pub grouped: rustc_hash::FxHashSet<HeapType>,
}

/// What a function's first line says beyond its declaration.
#[derive(Default)]
struct Heading<'a> {
    signature: Signature,
    /// Which of the signatures that are spelled so, and where that is said.
    declared: Option<(usize, SigId)>,
    size: Option<u32>,
    callers: Option<u32>,
    body: parse_body::Source<'a>,
}

/// Each kind refers only to those before it.
const DECLARATIONS: [&str; 23] = [
    "signature",
    "input",
    "memory",
    "table",
    "text",
    "class",
    "type",
    "group",
    "static",
    "global",
    "holds",
    "fill",
    "method",
    "library",
    "export",
    "start",
    "elements",
    "data",
    "program",
    "made",
    "written",
    "option",
    "source",
];

impl Reader {
    fn read(mut self, text: &str) -> Parsed<(Module, Vec<DumpOption>)> {
        let (mut headings, mut declarations) = (PrimaryMap::<FuncId, _>::new(), Vec::new());
        let mut lines = lines(text)?.into_iter().filter(|line| line.peek() != Some(MAGIC));
        while let Some(mut line) = lines.next() {
            if line.eat("function") {
                headings.push(self.heading(line, &mut lines)?);
            } else {
                let kind = |word| DECLARATIONS.iter().position(|&kind| kind == word);
                declarations.push((line.take("`function` or another declaration", kind)?, line));
            }
        }
        declarations.sort_by_key(|&(kind, _)| kind);
        let (signatures, others) =
            declarations.split_at(declarations.partition_point(|&(kind, _)| kind == 0));
        signatures.iter().try_for_each(|(kind, line)| self.declaration(*kind, line.clone()))?;
        for (id, heading) in &headings {
            self.module.functions[id].signature = match heading.declared {
                None => self.module.intern_signature(heading.signature.clone()),
                Some((_, it)) if self.module.signatures.get(it) == Some(&heading.signature) => it,
                Some((offset, _)) => {
                    return Err((
                        offset,
                        format!("expected a declared signature {}", heading.signature),
                    ));
                }
            };
        }
        others.iter().try_for_each(|(kind, line)| self.declaration(*kind, line.clone()))?;

        let mut graphs = PrimaryMap::new();
        for (id, heading) in &mut headings {
            let body = std::mem::take(&mut heading.body);
            let read = || parse_body::parse(&self.module, &self.names, id, body);
            let is_defined = self.module.functions[id].kind == FunctionKind::Defined;
            graphs.push(is_defined.then(read).transpose()?);
        }
        self.module.finish_by_scanning(graphs);
        // A dump keeps the whole program's facts, so that passes decide as they would have.
        for (function, heading) in self.module.functions.values_mut().zip(headings.values()) {
            function.size = heading.size.unwrap_or(function.size);
            function.callers = heading.callers.unwrap_or(function.callers);
        }
        Ok((self.module, self.options))
    }

    fn heading<'a>(
        &mut self,
        mut line: Line<'a>,
        rest: &mut impl Iterator<Item = Line<'a>>,
    ) -> Parsed<Heading<'a>> {
        let offset = line.offset();
        let name = line.take("a name such as `$main`", read_name)?;
        if self.names.insert(name.clone(), self.module.functions.next_key()).is_some() {
            return Err((offset, "another function has this name".into()));
        }
        let mut function = Function::new(name, SigId::default(), FunctionKind::Defined);
        let mut heading = Heading { signature: signature(&mut line)?, ..Heading::default() };
        heading.body.offset = offset;
        function.kind = loop {
            if let Some(name) = import(&mut line)? {
                break FunctionKind::Import(name);
            }
            let expected = line.expected("`{`, `import`, `native`, `absent` or an attribute");
            match line.take_if(Some) {
                Some("inline") => function.hint = Some(line.word("`always`, `never` or `hint`")?),
                Some("type") => {
                    heading.declared =
                        Some((line.offset(), line.word("a signature such as `sig0`")?))
                }
                Some("bench") => function.bench = true,
                Some("size") => heading.size = Some(line.word("a number")?),
                Some("callers") => heading.callers = Some(line.word("a number")?),
                Some("after") => function.resume_after = Some(line.string()?),
                Some("scheduled") => heading.body.scheduled = true,
                Some("native") => break FunctionKind::Native(line.string()?),
                Some("absent") => break FunctionKind::Absent,
                Some("{") => break FunctionKind::Defined,
                _ => return Err(expected),
            }
        };
        line.finish()?;
        let is_c_type = |ty: &Type| ty.is_int() || ty.is_float() || *ty == Type::Ref;
        let (params, results) = (heading.signature.params(), heading.signature.results());
        let fits_c = results.len() <= 1 && params.iter().chain(results).all(is_c_type);
        if matches!(function.kind, FunctionKind::Native(_)) && !fits_c {
            let problem = "a native function takes numbers and objects, and gives at most one";
            return Err((offset, problem.into()));
        }
        let has_body = function.kind == FunctionKind::Defined;
        while let Some(line) = has_body.then(|| rest.next()) {
            let mut line = line.ok_or((offset, "this function has no closing `}`".into()))?;
            if line.eat("}") {
                line.finish()?;
                break;
            }
            heading.body.lines.push(line);
        }
        self.module.functions.push(function);
        Ok(heading)
    }

    fn declaration(&mut self, kind: usize, mut line: Line) -> Parsed<()> {
        let line = &mut line;
        match DECLARATIONS[kind] {
            "signature" => {
                next_id(line, &self.module.signatures)?;
                self.module.signatures.push(signature(line)?);
            }
            "memory" if self.module.memories.len() == MAX_ITEMS => {
                return Err((line.offset(), format!("a module has {MAX_ITEMS} memories at most")));
            }
            "memory" => {
                let ((index, limits), is_shared) =
                    (limits(line, Memory::MAX_PAGES)?, line.eat("shared"));
                self.module.memories.push(Memory {
                    index,
                    limits,
                    is_shared,
                    import: import(line)?,
                });
            }
            "table" if self.module.tables.len() == MAX_ITEMS => {
                return Err((line.offset(), format!("a module has {MAX_ITEMS} tables at most")));
            }
            "table" => {
                next_id(line, &self.module.tables)?;
                let (ty, (index, limits), written) =
                    (entry_type(line)?, limits(line, u32::MAX)?, line.eat("written"));
                let (import, initial) = (import(line)?, ConstExpr::new());
                self.module.tables.push(Table { ty, limits, import, written, index, initial });
            }
            "text" => {
                next_id(line, &self.module.texts)?;
                self.module.texts.push(line.string()?);
            }
            "global" => self.global(line)?,
            "class" => self.class(line)?,
            "input" => self.module.kind = line.word("`tare`, `plain`, `linear` or `gc`")?,
            "type" => self.definition(line)?,
            "group" => self.group(line)?,
            "static" => self.static_object(line)?,
            "holds" => self.holds(line)?,
            "fill" => self.fill(line)?,
            "method" => self.method(line)?,
            "library" => self.module.libraries.push(line.string()?),
            "export" => {
                let name = line.string()?;
                let item = line
                    .take("a declared function, table, memory, global or tag", |word| {
                        self.item(word)
                    })?;
                self.module.exports.push((name, item));
            }
            "start" => {
                let fits =
                    |&function: &FuncId| *self.module.signature(function) == Signature::default();
                let what = "a function without parameters or results";
                self.module.start = Some(line.word_that(what, &self.names, fits)?);
            }
            "elements" => self.elements(line)?,
            "data" => self.data(line)?,
            "program" => self.program(line)?,
            "made" => self.made(line)?,
            "written" => self.written(line)?,
            "option" => {
                let (name, offset, value) = (line.string()?, line.offset(), line.string()?);
                if name == SMALL_CALLS {
                    let refuse = |_| (offset, format!("`option {name:?}` needs a percentage"));
                    self.module.small_calls = Some(value.parse().map_err(refuse)?);
                }
                self.options.push((name, value));
            }
            _ => {
                (self.module.name, self.module.source) =
                    (line.string()?, Some(SourceText::new(line.string()?)))
            }
        }
        line.finish()
    }

    fn global(&mut self, line: &mut Line) -> Parsed<()> {
        next_id(line, &self.module.globals)?;
        let (mutable, ty) = (line.eat("mut"), value_type(line)?);
        let mut global = Global { import: import(line)?, ..Global::new(ty, mutable, []) };
        if global.import.is_none() {
            line.expect("=")?;
            global.initial = self.const_expr(line, ty)?;
        }
        self.module.globals.push(global);
        Ok(())
    }

    fn class(&mut self, line: &mut Line) -> Parsed<()> {
        next_id(line, &self.module.classes)?;
        let name = line.string()?;
        // A class that starts with another's fields has all of them, and so is laid out alike.
        let mut inherited = Vec::new();
        let mut own = line.clone();
        while own.eat(",")
            && let Some(field) = own.take_if(|word| known(word, &self.module.fields))
        {
            inherited.push(field);
            own.string()?;
            own.word::<Storage>("a storage such as `i64` or `ref`")?;
            *line = own.clone();
        }
        let parent = inherited.last().map(|&last| self.module.fields[last].class);
        if parent.is_some_and(|parent| self.module.classes[parent].fields != inherited) {
            return Err((
                line.offset(),
                "a class can repeat only all the fields of an earlier one".into(),
            ));
        }
        let mut ids = (self.module.fields.len()..).map(FieldId::new);
        let fields = line.after_commas(|line| {
            line.expect(&ids.next().expect("the range has no end").to_string())?;
            Ok((line.string()?, line.word("a storage such as `i64` or `ref`")?))
        })?;
        self.module.declare_struct(name, parent, fields);
        Ok(())
    }

    fn method(&mut self, line: &mut Line) -> Parsed<()> {
        next_id(line, &self.module.methods)?;
        let (module, names, name) = (&self.module, &self.names, line.string()?);
        let has_receiver = |&id: &SigId| {
            module.signatures.get(id).is_some_and(|found| found.params().starts_with(&[Type::Ref]))
        };
        let signature =
            line.word_that("a signature that starts with `ref`", names, has_receiver)?;
        let implementers = line.after_commas(|line| {
            let is_plain = |&class: &ClassId| {
                let Definition { form, parent, is_open, .. } = &module.classes[class].definition;
                (form, parent, is_open) == (&Form::Struct, &None, &false)
                    && !self.grouped.contains(&HeapType::Class(class))
            };
            let class = line.take("a struct without relatives", |word| {
                known(word, &module.classes).filter(is_plain)
            })?;
            let fits = |&id: &FuncId| {
                *module.signature(id) == module.signatures[signature]
                    && !matches!(module.functions[id].kind, FunctionKind::Native(_))
            };
            Ok((class, line.word_that("a function with that signature", names, fits)?))
        })?;
        self.module.methods.push(Method { name, signature, implementers });
        Ok(())
    }

    fn elements(&mut self, line: &mut Line) -> Parsed<()> {
        next_id(line, &self.module.elements)?;
        let ty = entry_type(line)?;
        let mut target = None;
        if line.eat("in") {
            let tables = &self.module.tables;
            let fits = |&id: &TableId| tables.get(id).is_some_and(|table| table.ty == ty);
            let table = line.word_that("a table of that type", &self.names, fits)?;
            line.expect("at")?;
            target = Some((table, self.const_expr(line, tables[table].index)?));
        }
        let items = line.after_commas(|line| self.const_expr(line, ty))?;
        self.module.elements.push(Elements { ty, items, target });
        Ok(())
    }

    fn data(&mut self, line: &mut Line) -> Parsed<()> {
        next_id(line, &self.module.data)?;
        let (mut offset, memory) = (
            None,
            if line.eat("in") { line.word("a memory such as `memory1`")? } else { MemoryId::FIRST },
        );
        if line.eat("at") {
            let Some(index) = self.module.memories.get(memory).map(|memory| memory.index) else {
                return Err((line.offset(), "the module has no memory for it".into()));
            };
            offset = Some(self.const_expr(line, index)?);
            line.expect(",")?;
        }
        self.module.data.push(Data { bytes: line.bytes()?.into(), offset, memory });
        Ok(())
    }

    fn item(&self, word: &str) -> Option<Item> {
        known(word, &self.module.memories)
            .map(Item::Memory)
            .or_else(|| FuncId::read(word, &self.names).map(Item::Function))
            .or_else(|| {
                known(word, &self.module.classes)
                    .filter(|&id| matches!(self.module.form(id), Form::Exception(..)))
                    .map(Item::Tag)
            })
            .or_else(|| known(word, &self.module.tables).map(Item::Table))
            .or_else(|| known(word, &self.module.globals).map(Item::Global))
    }

    pub(super) fn const_expr(&self, line: &mut Line, expected: Type) -> Parsed<ConstExpr> {
        let (start, mut expr, mut stack) = (line.offset(), ConstExpr::new(), Vec::new());
        while !matches!(line.peek(), None | Some(",")) {
            if let (offset, Some((op, inputs, ty))) =
                (line.offset(), self.reference_op(line, &stack)?)
            {
                if !stack.ends_with(&inputs) {
                    return Err((
                        offset,
                        format!("expected ({}) before this", crate::types::type_list(&inputs)),
                    ));
                }
                stack.splice(stack.len() - inputs.len().., [ty]);
                expr.push(op);
                continue;
            }
            let (op, ty) = match line.take_if(Type::from_name) {
                Some(ty) => {
                    let bits =
                        line.take("a constant of that type", |word| read_constant(ty, word))?;
                    (ConstOp::Value(ty, bits), ty)
                }
                None => line.take("a typed constant, a declared name or an operation", |word| {
                    self.const_op(word, &mut stack)
                })?,
            };
            expr.push(op);
            stack.push(ty);
        }
        if stack == [expected] {
            Ok(expr)
        } else {
            Err((start, format!("expected one value of type {expected}")))
        }
    }

    fn const_op(&self, word: &str, stack: &mut Vec<Type>) -> Option<(ConstOp, Type)> {
        if let Some(op) = IntOp::from_name(word).filter(|op| !op.is_unary()) {
            let ty = stack.pop().filter(|&ty| ty.is_int() && stack.pop() == Some(ty))?;
            return Some((ConstOp::Int(ty, op), ty));
        }
        match self.item(word) {
            Some(Item::Function(function)) => Some((ConstOp::Function(function), Type::FuncRef)),
            Some(Item::Global(global)) => {
                Some((ConstOp::Global(global), self.module.globals[global].ty))
            }
            _ => known(word, &self.module.texts).map(|text| (ConstOp::Text(text), Type::Ref)),
        }
    }
}

/// The version that the file's `tare-ir` line gives, or 1 if it has none.
fn version(text: &str) -> Parsed<u32> {
    let Some(mut line) = lines(text)?.into_iter().find(|line| line.peek() == Some(MAGIC)) else {
        return Ok(1);
    };
    let what = format!("version {VERSION} at most (a later one needs a newer tare)");
    line.skip(1);
    let version = line
        .take(&what, |word| word.parse().ok().filter(|version| (1..=VERSION).contains(version)))?;
    line.finish().map(|()| version)
}

/// As many tables, and memories, as WebAssembly's validator allows.
const MAX_ITEMS: usize = 100;

pub(super) fn known<K: EntityRef + Word, V>(word: &str, declared: &PrimaryMap<K, V>) -> Option<K> {
    K::read(word, &FunctionNames::default()).filter(|&id| declared.is_valid(id))
}

/// Declarations are numbered in order.
pub(super) fn next_id<K: EntityRef + ToString, V>(
    line: &mut Line,
    declared: &PrimaryMap<K, V>,
) -> Parsed<()> {
    line.expect(&declared.next_key().to_string())
}

fn value_type(line: &mut Line) -> Parsed<Type> {
    line.take("a type such as `i32`", |word| Type::from_name(word).filter(|&ty| ty != Type::None))
}

fn entry_type(line: &mut Line) -> Parsed<Type> {
    line.take("`funcref`, `externref` or `ref`", |word| {
        Type::from_name(word).filter(|ty| ty.is_reference())
    })
}

fn signature(line: &mut Line) -> Parsed<Signature> {
    let params = line.parenthesized(value_type)?;
    let results = match line.eat("->") {
        false => Vec::new(),
        true if line.peek() == Some("(") => line.parenthesized(value_type)?,
        true => vec![value_type(line)?],
    };
    Ok(Signature::new(params, results))
}

fn limits(line: &mut Line, bound: u32) -> Parsed<(Type, Limits)> {
    let is_wide = line.eat("i64");
    let (offset, bound) = (line.offset(), if is_wide { u64::MAX } else { bound.into() });
    let (least, most) = (line.word("a size")?, line.take_if(|word| word.parse().ok()));
    if least <= most.unwrap_or(bound) && most.unwrap_or(0) <= bound {
        return Ok((if is_wide { Type::I64 } else { Type::I32 }, (least, most)));
    }
    Err((offset, format!("sizes must be in order, and {bound} at most")))
}

pub(super) fn import(line: &mut Line) -> Parsed<Option<ImportName>> {
    line.eat("import").then(|| Ok(ImportName::new(&line.string()?, &line.string()?))).transpose()
}
