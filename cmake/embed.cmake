# Run as a script: writes OUTPUT, a source file with the program's version, the hash of SOURCES and the text of
# RESOURCES. All paths are relative to ROOT.
set(hashes "")
foreach(source ${SOURCES})
  file(SHA256 ${ROOT}/${source} hash)
  string(APPEND hashes "${source} ${hash}\n")
endforeach()
string(SHA256 source_hash "${hashes}")
string(SUBSTRING ${source_hash} 0 16 source_hash)

set(entries "")
foreach(resource ${RESOURCES})
  file(READ ${ROOT}/${resource} text)
  string(APPEND entries "{\"${resource}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"core/program.hpp\"
namespace kshot {
std::string_view program_version() { return \"${VERSION}\"; }
// The installed library has its own.
[[gnu::weak]] std::string_view source_hash() { return \"${source_hash}\"; }
const std::map<std::string_view, std::string_view>& embedded_files() {
  static const std::map<std::string_view, std::string_view> files{${entries}};
  return files;
}
}
")
