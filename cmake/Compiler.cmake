# Flags for host code.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction would round differently from one processor to the next. The two -fno-*-math flags
# change no result; they let loops with comparisons and rounding be vectorised.
set(c_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition
  -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes -Wno-unused-parameter
  -Wno-overlength-strings)
if(CTPIPE_WERROR)
  list(APPEND c_flags -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_link_options(LINKER:--as-needed)

if(CTPIPE_SANITIZE)
  set(sanitize_flags -fsanitize=${CTPIPE_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize_flags}>")
  add_link_options(-fsanitize=${CTPIPE_SANITIZE})
endif()
