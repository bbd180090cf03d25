// webpack-dev-server, with the source maps that DEVTOOL names.

import webpack from 'webpack';
import Server from 'webpack-dev-server';

const compiler = webpack({ mode: 'development', entry: './src/main.js', devtool: process.env.DEVTOOL });
const server = new Server({ host: '127.0.0.1', port: Number(process.env.PORT), static: { directory: 'public', watch: false } }, compiler);
await server.start();
console.log(`port ${process.env.PORT}`);
