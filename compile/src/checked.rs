//! Ends a compilation for a target that has no back end: the archive has export data and no code.

use tuco_check::Checked;
use tuco_export::{Exports, Importer};
use tuco_ir::{Funcs, Program, Summary};
use tuco_obj::{ObjectFlags, ObjectHeader, Symbols};
use tuco_tool::ToolError;
use tuco_types::Types;

use crate::messages::Messages;

pub(crate) fn archive(
    types: &Types,
    checked: &Checked,
    importer: &Importer,
    messages: Messages<'_>,
) -> Result<Vec<u8>, ToolError> {
    let Messages { settings, files, .. } = messages;
    let header = ObjectHeader {
        header_line: &settings.configuration.header_line(),
        package: types.package_path(checked.package),
        build_id: &settings.flags.buildid,
        flags: ObjectFlags::UNLINKABLE,
        ..ObjectHeader::default()
    };
    let program = Program {
        types,
        funcs: &Funcs::default(),
        package: checked.package,
        own_linkage: &Default::default(),
        imports: importer,
    };

    // Its importers are only checked too, so they need no bodies.
    let exports = Exports {
        hidden: &[],
        header: &header.text(),
        files,
        decls: &checked.decls,
        summary: &|_| Summary::default(),
        body: &|_| None,
        has_init_task: false,
        is_shallow: settings.flags.shallow,
        has_narrow_fingerprint: false,
        for_go_tools: settings.vet_data,
        version: settings.configuration.export_version(),
    };
    let exported = tuco_export::write(program, importer, &exports);
    let object =
        tuco_obj::write_object(&header, &Symbols::default(), []).map_err(ToolError::failed)?;
    Ok(tuco_pack::package_archive(&exported.pkgdef, &object))
}
