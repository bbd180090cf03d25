export default { turbopack: { root: process.env.PACKAGES_ROOT }, outputFileTracingRoot: process.env.PACKAGES_ROOT };
