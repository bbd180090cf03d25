import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['target/', 'tests/inside/node/.scratch/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['crates/**'], languageOptions: { globals: globals.browser } },
  { files: ['extension/**'], languageOptions: { globals: { ...globals.browser, chrome: 'readonly' } } },
  { files: ['*.mjs', 'crates/**/*.{cjs,mjs}', 'npm/**'], languageOptions: { globals: globals.node } },
  // Tests run in Node, and also hold the pages that they serve and the functions that they run in them.
  {
    files: ['tests/**/*.{js,cjs,mjs,jsx}'],
    languageOptions: {
      globals: { ...globals.node, ...globals.browser },
      parserOptions: { ecmaFeatures: { jsx: true } },
    },
  },
  // This rule does not see that a tag uses a component.
  { files: ['tests/**/*.jsx'], rules: { 'no-unused-vars': ['error', { varsIgnorePattern: '^[A-Z]' }] } },
];
