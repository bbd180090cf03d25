// The demo's app. Its bug: it reads the answer without looking at the status.

const outcome = /** @type {HTMLElement} */ (document.getElementById('outcome'));

document.getElementById('renew')?.addEventListener('click', async () => {
  outcome.textContent = 'Loading…';
  const response = await fetch('/api/renew', { method: 'POST', body: JSON.stringify({ plan: 'team' }) });
  const { plan } = await response.json();
  outcome.textContent = `Renewed ${plan.name} for ${plan.months} months`;
});
