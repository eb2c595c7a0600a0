use std::time::Duration;

use crate::Code;
use crate::browser::{Area, View};
use crate::capability::Manner;
use crate::handler::{Media, Outcome, Reply, given};
use crate::registry::screenshot::{Args, Context, Header};
use crate::workspace::media::fit_image;

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let subject = match (given(&args.url), given(&args.path)) {
        (Some(url), None) => context.read().page_at_url(url)?,
        (None, Some(path)) => context.read().page_at_path(path)?,
        _ => return Err(Code::InvalidArgument.error("Give exactly one of `url` and `path`.")),
    };
    // A slip of the argument should not replace a source file with an image.
    if let Some(path) = args.output_path.as_ref().filter(|path| !path.to_lowercase().ends_with(".png")) {
        return Err(
            Code::InvalidArgument.error(format!("The image is a PNG, so `{path}` has to end in `.png`."))
        );
    }
    let output = args.output_path.as_ref().map(|path| context.read().locate(path)).transpose()?;
    let area = match given(&args.selector) {
        Some(selector) => Area::Element(selector),
        None if args.full_page => Area::FullPage,
        None => Area::Viewport,
    };
    let patience = Duration::from_millis(args.timeout_ms as u64);
    let view = View { width: args.width as u32, height: args.height as u32, area, patience };
    let shot = context.network().screenshot(&subject, &view)?;
    let image = fit_image(shot.png.clone(), true)?;
    let manner = Manner { dry_run: args.dry_run, permanent: false };
    let saved = args.output_path.map(|path| context.edit().save(&path, shot.png, manner)).transpose()?;
    let (width, height) = image.original_size.or(image.size).unwrap_or_default();
    let header = Header {
        width: width as _,
        height: height as _,
        scaled_to: image.original_size.and(image.size).map(|(width, height)| format!("{width}x{height}")),
        truncated: shot.is_cut.then(|| "Use `selector` for a part beyond the image.".to_owned()),
        loaded: shot.is_loading.then_some(false),
        status: shot.status.filter(|_| given(&args.url).is_some()).map(|status| status as _),
        redirected_to: shot.redirected_to,
        problems: shot.problems.count as _,
        output_path: output.map(|path| path.to_string()),
        dry_run: manner.dry_run.then_some(true),
        change_id: saved.and_then(|applied| applied.id),
    };
    let media = Media { mime_type: image.mime_type, bytes: image.bytes };
    Ok(Reply::new(header, shot.problems.text(context.call().body_budget())).with_media(media))
}
