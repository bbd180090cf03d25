export const dynamic = 'force-dynamic';

export default async function Weather() {
  const response = await fetch(`${process.env.API}/forecast`, { cache: 'no-store' });
  const forecast: { days: string[] } = await response.json();
  return <p>{forecast.days.length}</p>;
}
