// Passes /api on to another server, and runs /cost through Vite's own module loader.

const serverSide = {
  name: 'server-side',
  configureServer(server) {
    server.middlewares.use('/cost', async (request, response) => {
      const { cost } = await server.ssrLoadModule('/cart.ts');
      try {
        cost({ product: request.url.slice(1), count: 1 });
      } catch {
        response.statusCode = 500;
      }
      response.end();
    });
  },
};

export default {
  plugins: [serverSide],
  cacheDir: 'cache',
  server: { host: '127.0.0.1', port: Number(process.env.PORT), proxy: { '/api': process.env.API } },
};
