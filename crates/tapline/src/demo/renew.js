// The demo's page.

const outcome = /** @type {HTMLElement} */ (document.getElementById('outcome'));

document.getElementById('renew')?.addEventListener('click', async () => {
  outcome.textContent = 'Loading…';
  const response = await fetch('/api/renew', { method: 'POST', body: JSON.stringify({ term: '12 months' }) });
  const { plan } = await response.json();
  outcome.textContent = response.ok ? `Renewed ${plan.name} for ${plan.months} months` : 'Something went wrong.';
});
