project(
  'riata', 'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
compiler = meson.get_compiler('c')

# Meson's switch for assertions, -Db_ndebug=false, also turns on Cython's checks of every memoryview access.
checked = get_option('b_ndebug') == 'false'
cython = checked ? [py, files('.ci/checked_cython.py')] : find_program('cython')
directives = 'boundscheck=@0@,wraparound=False,initializedcheck=@0@,cdivision=True,auto_pickle=False'.format(
  checked.to_string('True', 'False'),
)
# With these, a sanitizer or debugger names lines of the .pyx rather than of the C.
debug_options = get_option('debug') ? ['--line-directives'] : []

# Instruction levels, by the names that riata._core.cpu looks for. The GCC spelling serves Clang too.
# Every level compiles the same C, so a checked build needs only one.
levels = {'baseline': []}
if host_machine.cpu_family() == 'aarch64'
  # Every 64-bit Arm has FMA, which GCC leaves unused in standard C.
  levels = {'baseline': compiler.get_supported_arguments('-ffp-contract=fast')}
elif host_machine.cpu_family() == 'x86_64' and not checked
  if compiler.get_argument_syntax() == 'msvc'
    levels += {'avx2': ['/arch:AVX2'], 'avx512': ['/arch:AVX512']}
  else
    avx2 = ['-mavx2', '-mfma', '-ffp-contract=fast']
    avx512 = ['-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mprefer-vector-width=512']
    levels += {'avx2': avx2, 'avx512': avx2 + avx512}
  endif
endif

# Neither flag changes a result. They let the compiler vectorise square roots and selections.
common_flags = compiler.get_supported_arguments('-fno-math-errno', '-fno-trapping-math')

# Each package lists its kernels here and in its __init__.py, which loads them at one level.
kernels = {
  '_core': [
    '_workspace', '_buffer', '_affine', '_design', '_sketch', '_dense', '_sparse', '_sparse_rows',
    '_sparse_products', '_moments',
  ],
  'linear': [
    '_quadratic', '_cholesky', '_screen', '_working_set', '_sweeps', '_descent', '_path',
    '_lars', '_direct', '_losses', '_coupled', '_newton', '_chances', '_unpack', '_leave_out', '_evidence',
    '_lapack', '_eigen', '_conjugate',
  ],
  'svm': [
    '_rows', '_objective', '_machine', '_sweeps', '_newton', '_descent',
    '_steps', '_epoch', '_kernels', '_smo', '_grams',
  ],
  'neighbors': [
    '_copy', '_pool', '_rows', '_grow', '_walk', '_rough', '_scan', '_panels', '_stages', '_averages',
    '_local', '_single', '_sliding', '_proxies',
  ],
  'trees': ['_columns', '_search', '_splitter', '_grow', '_boost', '_walk'],
  'neural': ['_product', '_inputs', '_forward', '_backward', '_trainer'],
  'samplers': ['_parzen'],
}

# One copy of Cython's memoryview code serves every kernel.
py.extension_module(
  '_cyutility',
  custom_target(output: '_cyutility.c', command: [cython, '--generate-shared=@OUTPUT@']),
  subdir: 'riata',
  install: true,
)

sources = []
translate = [
  cython, '-3', '--depfile', '--shared=riata._cyutility', '-I', meson.project_source_root() / 'src',
  '-X', directives, debug_options, '@INPUT@', '-o', '@OUTPUT@',
]
foreach package, names : kernels
  foreach name : names
    sources += package / name + '.pyx'
    translated = custom_target(
      input: 'src/riata' / package / name + '.pyx',
      output: package + name + '.c',
      depfile: package + name + '.c.dep',
      command: translate,
    )
    foreach level, flags : levels
      py.extension_module(
        package + name + '_' + level,
        translated,
        c_args: common_flags + flags,
        dependencies: compiler.find_library('m', required: false),
        subdir: 'riata' / package,
        install: true,
      )
    endforeach
  endforeach
endforeach

# These only check arguments and call the kernels, so one build serves every level.
foreach name, package : {'cython_api': '', '_bindings': 'kernels'}
  sources += package / name + '.pyx'
  py.extension_module(
    name,
    custom_target(
      input: 'src/riata' / sources[-1], output: name + '.c', depfile: name + '.c.dep', command: translate,
    ),
    c_args: common_flags,
    dependencies: compiler.find_library('m', required: false),
    subdir: 'riata' / package,
    install: true,
  )
endforeach

install_subdir('src/riata', install_dir: py.get_install_dir(), exclude_files: sources)
