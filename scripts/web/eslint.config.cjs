const js = require('@eslint/js');
const globals = require('globals');

// The build joins modules by deleting each line that imports, and each `export` that starts one.
const joinable = [
  ['ImportDefaultSpecifier, ImportNamespaceSpecifier', 'Import by name.'],
  ['ExportDefaultDeclaration, ExportSpecifier', 'Export a declaration.'],
].map(([selector, message]) => ({selector, message}));

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', {argsIgnorePattern: '^_'}],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['src/**'],
    languageOptions: {globals: globals.browser},
    rules: {
      'no-restricted-syntax': ['error', ...joinable],
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: "Users' text must stay text.",
        })),
      ],
    },
  },
  // Tests run in node, and send functions to the browser.
  {ignores: ['src/**'], languageOptions: {globals: {...globals.node, ...globals.browser}}},
];
