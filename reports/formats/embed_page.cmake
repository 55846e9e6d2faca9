# Joins the files of the HTML report into one page, and writes it to OUTPUT as C++.
# Run with cmake -P, given PAGE, STYLES, SCRIPTS and OUTPUT.

function(read_files result)
  set(joined "")
  foreach(file IN LISTS ARGN)
    file(READ "${file}" text)
    string(APPEND joined "\n${text}")
  endforeach()
  # A browser hashes the text after it has made every line end a line feed.
  string(REPLACE "\r" "" joined "${joined}")
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

# The SHA-256 in base 64, by which the page's security policy names the one script and style allowed.
function(policy_hash result text)
  set(alphabet "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
  string(SHA256 hex "${text}")
  set(encoded "")
  # Three hexadecimal digits make two letters. The last letter of all is padding.
  foreach(at RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${at} 3 digits)
    foreach(part "0x${digits} / 64" "0x${digits} % 64")
      math(EXPR index "${part}")
      string(SUBSTRING "${alphabet}" ${index} 1 letter)
      string(APPEND encoded "${letter}")
    endforeach()
  endforeach()
  string(SUBSTRING "${encoded}" 0 43 encoded)
  set(${result} "sha256-${encoded}=" PARENT_SCOPE)
endfunction()

read_files(STYLE ${STYLES})
read_files(SCRIPT ${SCRIPTS})
policy_hash(STYLE_HASH "${STYLE}")
policy_hash(SCRIPT_HASH "${SCRIPT}")
set(DATA [[)page";
const std::string_view kPageAfterData = R"page(]])
file(READ "${PAGE}" page)
string(CONFIGURE "${page}" page @ONLY)

file(WRITE "${OUTPUT}" "#include \"reports/formats/page.hpp\"
namespace attndiff {
const std::string_view kPageBeforeData = R\"page(${page})page\";
}
")
