//! The module that one checked manifest becomes.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use toolgate_manifest::{Checked, Effect, Operation, Presentation, Profile};

use crate::types::{Direction, Member, snake_ident, structure};

/// Compiler errors about the handler point at `span`.
pub fn tool(tool: &Checked, span: Span) -> TokenStream {
    let manifest = &tool.manifest;
    let mut items = TokenStream::new();
    let mut handlers = Vec::new();
    if let Some(handler) = &manifest.handler {
        for operation in manifest.operations() {
            let contents = self::operation(tool, operation, handler, span);
            match operation.action().map(snake_ident) {
                Some(action) => {
                    items.extend(quote!(pub mod #action { #contents }));
                    handlers.push(quote!(#action::invoke));
                }
                None => {
                    items.extend(contents);
                    handlers.push(quote!(invoke));
                }
            }
        }
    }
    let module = Ident::new_raw(&manifest.module_name(), Span::call_site());
    let doc = &manifest.description;
    let entry = entry(tool, &handlers);
    quote! {
        #[doc = #doc]
        pub mod #module {
            #items
            pub const ENTRY: ::toolgate::handler::Entry = #entry;
        }
    }
}

fn entry(Checked { manifest, source }: &Checked, handlers: &[TokenStream]) -> TokenStream {
    let (file, name) = (&source.file, &manifest.name);
    let json = serde_json::to_string(manifest).expect("a manifest is plain data");
    let compact = format_ident!("{}", format!("{:?}", manifest.visibility.compact));
    let listings = Profile::ALL.map(|profile| {
        let Some(offer) = manifest.offer(profile) else { return quote!(None) };
        let listing = offer.listing(Presentation::default()).to_string();
        let effects = offer.effects().iter().map(|effect| format_ident!("{}", format!("{effect:?}")));
        quote!(Some((#listing, &[#(::toolgate_manifest::Effect::#effects),*])))
    });
    quote! {
        ::toolgate::handler::Entry {
            file: #file,
            name: #name,
            compact: ::toolgate_manifest::Compact::#compact,
            manifest: #json,
            listings: [#(#listings),*],
            handlers: &[#(#handlers),*],
        }
    }
}

fn operation(tool: &Checked, operation: Operation<'_>, handler: &str, span: Span) -> TokenStream {
    let arguments =
        operation.arguments().map(|(name, field)| Member { name, field, required: operation.requires(name) });
    let arguments = structure(&format_ident!("Args"), arguments, Direction::Arguments);
    let header = operation.result().map(|(name, field)| Member { name, field, required: false });
    let header = structure(&format_ident!("Header"), header, Direction::Result);
    let context = context(tool, operation);
    let invoke = invoke(tool, operation, handler, span);
    quote!(#arguments #header #context #invoke)
}

/// A handler's only way to the world. The call inside is private to the generated module.
fn context(tool: &Checked, operation: Operation<'_>) -> TokenStream {
    let granted = operation.possible_effects();
    let place =
        operation.action().map_or_else(|| "effects".to_owned(), |action| format!("actions.{action}.effects"));
    let place = tool.source.place(&place);
    let capabilities = Effect::ALL.map(|effect| match granted.contains(effect) {
        true => granted_capability(effect),
        false => withheld_capability(effect, &place),
    });
    quote! {
        /// What the handler can do: one method for each effect that the manifest declares.
        #[derive(Clone, Copy)]
        pub struct Context<'a>(&'a ::toolgate::handler::Call<'a>);

        impl<'a> Context<'a> {
            /// What every handler may know: the caller, its profile and the limits.
            pub fn call(self) -> ::toolgate::capability::About<'a> {
                ::toolgate::capability::About::grant(self.0)
            }
        }

        #(#capabilities)*
    }
}

fn capability_names(effect: Effect) -> (Ident, Ident) {
    (format_ident!("{}", effect.name()), format_ident!("{}", effect.name().to_upper_camel_case()))
}

fn granted_capability(effect: Effect) -> TokenStream {
    let (method, capability) = capability_names(effect);
    quote! {
        impl<'a> Context<'a> {
            pub fn #method(self) -> ::toolgate::capability::#capability<'a> {
                ::toolgate::capability::#capability::grant(self.0)
            }
        }
    }
}

/// A method that cannot be called. Leaving it out would also stop the build, but not name the manifest.
fn withheld_capability(effect: Effect, place: &str) -> TokenStream {
    let (method, capability) = capability_names(effect);
    let declared = format_ident!("Declares{capability}");
    let problem = format!("{place}: the handler uses `{effect}`, which the manifest does not declare");
    let fix = format!("fix: add `{effect}` to `effects` and say so in the description, or remove this call");
    quote! {
        #[doc(hidden)]
        #[diagnostic::on_unimplemented(message = #problem, label = "undeclared effect", note = #fix)]
        pub trait #declared {}

        impl<'a> Context<'a> {
            #[doc(hidden)]
            pub fn #method(self) -> ::toolgate::capability::#capability<'a>
            where
                Self: #declared,
            {
                unreachable!()
            }
        }
    }
}

/// The registry's untyped entry point, which exists only if the handler has the manifest's types.
fn invoke(tool: &Checked, operation: Operation<'_>, handler: &str, span: Span) -> TokenStream {
    let function = operation.function();
    let problem = format!(
        "{}: `{handler}::{function}` does not have the manifest's types",
        tool.source.place("handler")
    );
    let fix =
        format!("fix: declare it as `pub fn {function}(context: Context, args: Args) -> Outcome<Header>`");
    let (module, function) = (Ident::new(handler, span), Ident::new_raw(function, span));
    // As a pointer, because for a mismatch with an `Fn` bound the compiler drops this message for its own.
    let call = quote_spanned!(span=> {
        let handler: fn(_, _) -> _ = crate::tools::#module::#function;
        Handler::handle(handler, context, args)
    });
    quote! {
        #[diagnostic::on_unimplemented(message = #problem, label = "this tool's handler", note = #fix)]
        trait Handler<'a> {
            fn handle(self, context: Context<'a>, args: Args) -> ::toolgate::handler::Outcome<Header>;
        }

        #[diagnostic::do_not_recommend]
        impl<'a> Handler<'a> for fn(Context<'a>, Args) -> ::toolgate::handler::Outcome<Header> {
            fn handle(self, context: Context<'a>, args: Args) -> ::toolgate::handler::Outcome<Header> {
                self(context, args)
            }
        }

        pub(super) fn invoke(
            call: &::toolgate::handler::Call<'_>,
            arguments: ::toolgate::handler::Values,
        ) -> ::toolgate::Result<::toolgate::handler::Answer> {
            let context = Context(call);
            ::toolgate::handler::typed(arguments, |args| #call)
        }
    }
}
