//! The runtime symbols that gc's objects refer to by number. Objects that tuco writes use names
//! instead.

use tuco_platform::Release;

use crate::Abi;

/// These follow the release's names, each as its descriptor and then that of a pointer to it.
const TYPES: &str = "int8,uint8,int16,uint16,int32,uint32,int64,uint64,float32,float64,complex64,complex128,\
                     unsafe.Pointer,uintptr,bool,string,error,func(error) string";

/// The name and ABI of each builtin, from number 0 up.
pub fn builtins(release: &'static Release) -> impl Iterator<Item = (String, Abi)> {
    let runtime =
        release.builtins.split_ascii_whitespace().map(|word| match word.strip_suffix("<0>") {
            Some(name) => (format!("runtime.{name}"), Abi::Abi0),
            None => (format!("runtime.{word}"), Abi::Internal),
        });
    let types = TYPES.split(',').flat_map(|name| [format!("type:{name}"), format!("type:*{name}")]);
    runtime.chain(types.map(|name| (name, Abi::Abi0)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_go_tree() {
        let release = tuco_testkit::release();
        let list = tuco_tool::goroot::find().unwrap().join("src/cmd/internal/goobj/builtinlist.go");
        let list = std::fs::read_to_string(list).unwrap();
        let theirs: Vec<_> =
            list.lines().map(str::trim).filter(|line| line.starts_with("{\"")).collect();
        let ours: Vec<_> = super::builtins(release)
            .map(|(name, abi)| format!("{{{name:?}, {}}},", abi as u8))
            .collect();
        assert_eq!(ours, theirs);
    }
}
