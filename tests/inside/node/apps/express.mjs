import routes from './routes.cjs';

const { default: express } = await import(process.argv[2] ?? 'express');
process.env.PAYMENTS_KEY = 'set-after-the-start';

const app = express();
app.post('/body', express.json(), (req, res) => res.json(req.body.user.name));
app.get('/package', (req, res) => res.set('content-type', ['a', 'b']));
app.get('/doubles', (req, res) => res.json([1, 2].map((number) => number * 2)));
app.get('/handed', (req, res, next) => next(new Error('never thrown')));
app.get('/:name', (req, res, next) => routes[req.params.name](Number(req.query.n)).then((result) => res.json(result), next));
app.use((error, req, res, next) => (res.headersSent ? next(error) : res.status(500).json({ error: 'Internal Server Error' })));
app.listen(0, '127.0.0.1');
