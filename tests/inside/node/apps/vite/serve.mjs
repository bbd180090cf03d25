// Vite's development server, with a page each for React, Vue and Svelte, and a small API.

import { svelte } from '@sveltejs/vite-plugin-svelte';
import react from '@vitejs/plugin-react';
import vue from '@vitejs/plugin-vue';
import { createServer } from 'vite';

const api = {
  name: 'api',
  configureServer({ middlewares }) {
    middlewares.use('/api', (request, response) => response.setHeader('content-type', 'application/json').end('{"ok":true}'));
  },
};
const server = await createServer({
  plugins: [react(), vue(), svelte({ configFile: false }), api],
  cacheDir: '.vite',
  optimizeDeps: { entries: ['*.html'], include: ['react/jsx-dev-runtime'] },
  server: { host: '127.0.0.1', port: Number(process.env.PORT), strictPort: true },
});
await server.listen();
console.log(`port ${process.env.PORT}`);
