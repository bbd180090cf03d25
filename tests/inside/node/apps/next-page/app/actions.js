'use server';

export async function save(form) {
  if (form.get('title') === 'wrong') form.get('name').trim();
}
