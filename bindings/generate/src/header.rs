//! The declarations of `aoi.h`, from which the other languages' are generated.

use anyhow::{Context, Result, bail};
use cbindgen::Bindings;
use cbindgen::ir::{ItemContainer, Literal, Type};

/// A field, a parameter, or a function with its result.
pub struct Declared {
    /// Without `const` or stars.
    pub c_type: String,
    pub pointers: usize,
    pub name: String,
    /// For an array.
    pub length: Option<usize>,
}

#[derive(Default)]
pub struct Header {
    pub constants: Vec<(String, String)>,
    pub structs: Vec<(String, Vec<Declared>)>,
    pub functions: Vec<(Declared, Vec<Declared>)>,
}

impl Header {
    pub fn of(bindings: &Bindings) -> Result<Self> {
        let mut header = Self::default();
        for constant in &bindings.constants {
            let name = &constant.export_name;
            let Literal::Expr(value) = &constant.value else { bail!("{name} must be a number") };
            header.constants.push((name.clone(), value.clone()));
        }
        for item in &bindings.items {
            if let ItemContainer::Struct(it) = item {
                let fields = it.fields.iter().map(|it| declared(bindings, &it.name, &it.ty));
                header.structs.push((it.export_name.clone(), fields.collect::<Result<_>>()?));
            }
        }
        for function in &bindings.functions {
            let parameters = function.args.iter().map(|it| {
                declared(bindings, it.name.as_ref().context("a parameter has no name")?, &it.ty)
            });
            let result = declared(bindings, function.path.name(), &function.ret)?;
            header.functions.push((result, parameters.collect::<Result<_>>()?));
        }
        Ok(header)
    }

    pub fn has_constant(&self, name: &str) -> bool {
        self.constants.iter().any(|it| it.0 == name)
    }
}

fn declared(bindings: &Bindings, name: &str, kind: &Type) -> Result<Declared> {
    let plain = |c_type: &str| Declared {
        c_type: c_type.into(),
        pointers: 0,
        name: name.into(),
        length: None,
    };
    Ok(match kind {
        Type::Primitive(it) => plain(it.to_repr_c(&bindings.config)),
        Type::Path(it) => plain(it.export_name()),
        Type::Ptr { ty, .. } => {
            let pointee = declared(bindings, name, ty)?;
            Declared { pointers: pointee.pointers + 1, ..pointee }
        }
        Type::Array(item, length) => {
            Declared { length: Some(length.as_str().parse()?), ..declared(bindings, name, item)? }
        }
        Type::FuncPtr { .. } => bail!("`{name}` is a function, which the bindings cannot pass"),
    })
}
