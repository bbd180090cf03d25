export default {
  turbopack: { root: process.env.PACKAGES_ROOT },
  agentRules: false,
  experimental: { agentUpgrade: false },
};
